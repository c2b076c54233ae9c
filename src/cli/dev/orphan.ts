// After a SIGKILL of `dogwatch dev`, its Temporal keeps running and holds the database.
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';

/** Process ids are reused, so the process is killed only if its command line contains `marker`. */
export async function killOrphan(pidFile: string, marker: string): Promise<void> {
  const pid = Number(await readFile(pidFile, 'utf8').catch(() => ''));
  if (!Number.isInteger(pid) || pid <= 0) return;
  const isRunning = async (): Promise<boolean> => (await commandLine(pid)).includes(marker);
  if (!(await isRunning())) return;
  // Use SIGKILL because the process may be stuck. SQLite's write-ahead log makes that safe.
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
