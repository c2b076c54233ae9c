// The state of one attempt, read from its folder and from this host's processes. The attempt's supervisor leads its own
// session, and the attempt runs for as long as that session has members.
import { join } from 'node:path';
import type { Reason } from '../../rule/facts.js';
import {
  findProcess,
  type Host,
  isSameProcess,
  type Process,
  sendSignal,
  sessionMembers,
  thisHost,
} from './processes.js';
import { exists, fileName, readRecord, writeOnce } from './records.js';

export interface Records {
  /** The first writer decides whether the token runs. A supervisor writes its identity, and a stop writes null. */
  claim: { host: Host; supervisor: Process } | null;
  /** The start program was launched, so all earlier attempts are over. */
  program: Process | null;
  /** A stop was requested. */
  stop: true;
  /** SIGINT was sent. It is sent only once. */
  interrupt: { at: number; members: Process[] };
  exit: { failure: Reason | null };
  /** No process of the attempt runs, or ever will. An operator may create this file for a host that is gone. */
  over: true;
}

export type AttemptStatus =
  | { state: 'over' | 'supervised' }
  /** The supervisor was killed, and other processes of the attempt still run. */
  | { state: 'orphaned'; members: Process[] }
  /** The attempt may still run, but this process must not signal it. */
  | { state: 'unreachable'; reason: string };

export class Attempt {
  readonly dir: string;

  constructor(
    clusterDir: string,
    readonly token: string,
  ) {
    this.dir = join(clusterDir, 'attempts', fileName(token));
  }

  path(name: keyof Records | 'job.json' | 'output.log'): string {
    return join(this.dir, name);
  }

  has(name: keyof Records): Promise<boolean> {
    return exists(this.path(name));
  }

  read<Name extends keyof Records>(name: Name): Promise<Records[Name] | undefined> {
    return readRecord(this.path(name));
  }

  write<Name extends keyof Records>(name: Name, value: Records[Name]): Promise<boolean> {
    return writeOnce(this.path(name), value);
  }

  async status(): Promise<AttemptStatus> {
    const claim = await this.read('claim');
    if (!claim || (await this.has('over'))) return { state: 'over' };
    const { host, supervisor } = claim;
    const here = await thisHost();
    if (host.space !== here.space) return { state: 'unreachable', reason: `it was started on the host ${host.name}` };
    if (host.boot !== here.boot) return this.markOver();
    const leader = await findProcess(supervisor.pid);
    // A process id is reused only after the session with that id has emptied.
    if (leader) return isSameProcess(leader, supervisor) ? { state: 'supervised' } : this.markOver();
    const members = await sessionMembers(supervisor.pid);
    if (members.length === 0 || (await this.has('over'))) return this.markOver();
    if (await this.includesKnownProcess(members)) return { state: 'orphaned', members };
    return { state: 'unreachable', reason: `process ${members.map(({ pid }) => pid).join(', ')} may belong to it` };
  }

  /** Requests the stop, and sends the signals if the supervisor was killed. Call it until the attempt is over. */
  async stop(grace: number): Promise<AttemptStatus> {
    await this.write('claim', null);
    await this.write('stop', true);
    const status = await this.status();
    if (status.state === 'orphaned') await this.interruptOrKill(status.members, grace);
    return status;
  }

  /** Sends SIGINT once, like one Ctrl-C. A second SIGINT would make OpenTofu quit without saving its state. */
  async interruptOrKill(members: Process[], grace: number): Promise<void> {
    const interrupt = await this.read('interrupt');
    if (interrupt) {
      if (Date.now() >= interrupt.at + grace) for (const { pid } of members) sendSignal(pid, 'SIGKILL');
    } else if (await this.write('interrupt', { at: Date.now(), members })) {
      for (const group of new Set(members.map((member) => member.group))) sendSignal(-group, 'SIGINT');
    }
  }

  /** A session without its leader may be an unrelated session that got the same id later. */
  private async includesKnownProcess(members: Process[]): Promise<boolean> {
    const known = [await this.read('program'), ...((await this.read('interrupt'))?.members ?? [])];
    return known.some((recorded) => recorded && members.some((member) => isSameProcess(member, recorded)));
  }

  /** Records that the attempt is over, for other hosts, which cannot see its processes. */
  private async markOver(): Promise<AttemptStatus> {
    await this.write('over', true);
    return { state: 'over' };
  }
}
