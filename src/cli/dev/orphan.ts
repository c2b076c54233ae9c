// A dogwatch that is killed outright leaves its Temporal running, and holding the database.
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';

/** Process ids are reused, so the process is ended only if its command line holds `mark`. */
export async function killOrphan(pidFile: string, marker: string): Promise<void> {
  const pid = Number(await readFile(pidFile, 'utf8').catch(() => ''));
  if (!Number.isInteger(pid) || pid <= 0) return;
  const isRunning = async (): Promise<boolean> => (await commandLine(pid)).includes(marker);
  if (!(await isRunning())) return;
  // SQLite's log makes this safe, and the process may be stuck.
  process.kill(pid, 'SIGKILL');
  while (await isRunning()) await sleep(50);
}

/** Empty if there is no such process. Small Linux systems have no `ps`. */
async function commandLine(pid: number): Promise<string> {
  if (process.platform === 'linux') {
    return (await readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '')).replaceAll('\0', ' ');
  }
  return (await execa('ps', ['-ww', '-o', 'args=', '-p', String(pid)], { reject: false })).stdout;
}
