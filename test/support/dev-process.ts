// The dogwatch command as a shell runs it: in a process group of its own, which is what Ctrl-C signals.
import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { eventually } from './api.js';
import { MAIN } from './stack.js';

export async function scratchFolder() {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'dogwatch dev-')));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

export function dogwatch(args: string[], env: Record<string, string> = {}, main = MAIN) {
  const exit = execa(process.execPath, [main, ...args], {
    env: { DOGWATCH_LOG_LEVEL: undefined, ...env },
    detached: true,
    reject: false,
    forceKillAfterDelay: 60_000,
  });
  onTestFinished(async () => {
    exit.kill('SIGCONT');
    exit.kill();
    await exit;
  });
  const run = { exit, stdout: '', signal: (name: NodeJS.Signals) => process.kill(-exit.pid!, name) };
  exit.stdout.on('data', (chunk) => (run.stdout += chunk));
  return run;
}

/** Resolves once the banner is out. */
export async function startDev(dataDir: string, args: string[] = [], main = MAIN) {
  const run = dogwatch(['dev', '--port', '0', '--data-dir', dataDir, ...args], {}, main);
  await Promise.race([
    eventually(() => expect(run.stdout).toContain('curl')),
    run.exit.then(({ stderr }) => expect.fail(`dev ended: ${stderr}`)),
  ]);
  const line = (name: string) => new RegExp(`^${name} {2}(\\S+)`, 'm').exec(run.stdout)![1];
  return { ...run, api: line('API'), ui: line('Temporal UI'), temporal: line('Temporal'), sandbox: line('Sandbox') };
}
