// The processes of this host. Ids are reused, so a process is identified by its id together with its start time.
import { execFile } from 'node:child_process';
import { readdir, readFile, readlink } from 'node:fs/promises';
import { hostname } from 'node:os';
import { promisify } from 'node:util';

export interface Process {
  pid: number;
  started: string;
  group: number;
  session: number;
}

export interface Host {
  name: string;
  /** Identifies the PID namespace. Process ids can be compared only within it, and each container has its own. */
  space: string;
  boot: string;
}

const LINUX = process.platform === 'linux';

export async function thisHost(): Promise<Host> {
  const text = async (path: string): Promise<string> => (await readFile(path, 'utf8').catch(() => '')).trim();
  const [machine, boot] = await Promise.all([text('/etc/machine-id'), text('/proc/sys/kernel/random/boot_id')]);
  const namespace = LINUX ? await readlink('/proc/self/ns/pid') : '';
  // Without a machine id, a reboot cannot be told from another host of the same name.
  return { name: hostname(), space: [hostname(), machine || boot, namespace].join(' '), boot };
}

export function isSameProcess(a: Process, b: Process): boolean {
  return a.pid === b.pid && a.started === b.started;
}

/** Undefined for a process that has ended, even if nobody has reaped it. */
export async function findProcess(pid: number): Promise<Process | undefined> {
  if (!LINUX) return (await fromPs()).find((entry) => entry.pid === pid);
  const stat = await readFile(`/proc/${pid}/stat`, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (['ENOENT', 'ESRCH', 'EPERM'].includes(error.code ?? '')) return '';
    throw error;
  });
  // The fields of proc_pid_stat(5), from the third on. The second field is a name that may contain any character.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, , group, session] = fields;
  if (!state || 'ZX'.includes(state)) return undefined;
  return { pid, started: fields[19] ?? '', group: Number(group), session: Number(session) };
}

export async function sessionMembers(session: number): Promise<Process[]> {
  if (!LINUX) return (await fromPs()).filter((entry) => entry.session === session);
  const members = new Map<string, Process | undefined>();
  // A member may fork and end while the list is being read, so it is read until it shows nothing new.
  for (let pass = 0, foundNew = true; foundNew && pass < 5; pass++) {
    const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name) && !members.has(name));
    for (const pid of pids) members.set(pid, await findProcess(Number(pid)));
    foundNew = pids.length > 0;
  }
  return [...members.values()].filter((entry): entry is Process => entry?.session === session);
}

/** A negative id names a process group. */
export function sendSignal(id: number, name: NodeJS.Signals): void {
  try {
    process.kill(id, name);
  } catch (error) {
    // The process has ended, or belongs to another user. Either way, the next poll finds out whether it still runs.
    if (!['ESRCH', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
  }
}

/** macOS shows no session ids, so the process group is used instead. */
async function fromPs(): Promise<Process[]> {
  const listing = promisify(execFile)('/bin/ps', ['-A', '-o', 'pid=,pgid=,stat=,lstart='], { env: { TZ: 'UTC' } });
  const rows = (await listing).stdout.trim().split('\n');
  return rows.flatMap((row) => {
    const [pid, group, state, ...started] = row.trim().split(/\s+/);
    if (state?.startsWith('Z') || Number(pid) === listing.child.pid) return [];
    return { pid: Number(pid), started: started.join(' '), group: Number(group), session: Number(group) };
  });
}
