// One attempt, as its folder and this host's processes show it. Its supervisor leads a session of its own, and the
// attempt runs for as long as that session has members.
import { join } from 'node:path';
import type { Reason } from '../../rule/judge.js';
import { findProcess, type Host, type Process, same, sessionMembers, signal, thisHost } from './processes.js';
import { exists, fileName, readRecord, writeOnce } from './records.js';

export interface Records {
  /** Whoever writes it first decides the token's fate: a supervisor, or with null a stop. */
  claim: { host: Host; supervisor: Process } | null;
  /** The start program was launched, so all earlier attempts are over. */
  program: Process | null;
  /** Its existence asks for the stop. */
  stop: true;
  /** The one SIGINT was sent. */
  interrupt: { at: number; members: Process[] };
  exit: { failure: Reason | null };
  /** Nothing of the attempt runs, or ever will. An operator may write it for a host that is gone. */
  over: true;
}

export type Standing =
  | { state: 'over' | 'supervised' }
  /** Its supervisor was killed. */
  | { state: 'orphaned'; members: Process[] }
  /** It may run, and must not be signaled from here. */
  | { state: 'out-of-reach'; why: string };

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

  async standing(): Promise<Standing> {
    const claim = await this.read('claim');
    if (!claim || (await this.has('over'))) return { state: 'over' };
    const { host, supervisor } = claim;
    const here = await thisHost();
    if (host.space !== here.space) return { state: 'out-of-reach', why: `it was started on the host ${host.name}` };
    if (host.boot !== here.boot) return this.end();
    const leader = await findProcess(supervisor.pid);
    // An id is given out again only after the session of that number has emptied.
    if (leader) return same(leader, supervisor) ? { state: 'supervised' } : this.end();
    const members = await sessionMembers(supervisor.pid);
    if (members.length === 0 || (await this.has('over'))) return this.end();
    if (await this.knowsAny(members)) return { state: 'orphaned', members };
    return { state: 'out-of-reach', why: `process ${members.map(({ pid }) => pid).join(', ')} may be left of it` };
  }

  /** Asks for the stop, and stands in for a supervisor that was killed. Call it until the attempt is over. */
  async stop(grace: number): Promise<Standing> {
    await this.write('claim', null);
    await this.write('stop', true);
    const standing = await this.standing();
    if (standing.state === 'orphaned') await this.interruptOrKill(standing.members, grace);
    return standing;
  }

  /** Like one Ctrl-C. A second would make OpenTofu quit without saving its state. */
  async interruptOrKill(members: Process[], grace: number): Promise<void> {
    const interrupt = await this.read('interrupt');
    if (interrupt) {
      if (Date.now() >= interrupt.at + grace) for (const { pid } of members) signal(pid, 'SIGKILL');
    } else if (await this.write('interrupt', { at: Date.now(), members })) {
      for (const group of new Set(members.map((one) => one.group))) signal(-group, 'SIGINT');
    }
  }

  /** A session without its leader may be a stranger's, which got the same number later. */
  private async knowsAny(members: Process[]): Promise<boolean> {
    const known = [await this.read('program'), ...((await this.read('interrupt'))?.members ?? [])];
    return known.some((one) => one && members.some((member) => same(member, one)));
  }

  /** Written down for the hosts that cannot see it. */
  private async end(): Promise<Standing> {
    await this.write('over', true);
    return { state: 'over' };
  }
}
