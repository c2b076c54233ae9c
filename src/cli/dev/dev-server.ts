// Temporal's dev server, as a child process.
import { open, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa, type Options } from 'execa';
import type { Lifecycle } from '../../process/lifecycle.js';
import { freePort, LOOPBACK } from '../../process/ports.js';
import { StartError } from '../../process/start-error.js';
import { killOrphan } from './orphan.js';

const START_TIMEOUT_MS = 120_000;

export interface DevServer {
  address: string;
  uiUrl: string;
}

interface Setup {
  program: string;
  /** A real path, locked by the caller. */
  dataDir: string;
  apiPort: number;
}

export async function startDevServer(lifecycle: Lifecycle, setup: Setup): Promise<DevServer> {
  const { pidFile, logFile } = filesIn(setup.dataDir);
  await killOrphan(pidFile, databaseArgs(setup.dataDir).join(' '));
  // A port can be taken after `freePort` has found it free: a default port by another Temporal that is starting, and
  // any other port by a program that lets the kernel choose. So there are two more tries, without the default ports.
  for (const defaultPorts of [{ grpc: 7233, ui: 8233 }, {}, {}]) {
    const server = await launch(lifecycle, setup, defaultPorts);
    if (server) return server;
  }
  throw new StartError(`Temporal did not start. Its output is in ${logFile}.`);
}

/**
 * The dev server has one shard, which by default polls for due timers, and for tasks, 20 times a second. A few deadlines
 * a second use up that rate, and each deadline then waits up to 50 ms in both queues.
 */
export const POLL_RATE_ARGS = [
  '--dynamic-config-value=history.timerProcessorMaxPollRPS=200',
  '--dynamic-config-value=history.transferProcessorMaxPollRPS=200',
];

/** The arguments that make a Temporal dev server behave like the one that `dogwatch dev` starts. */
export function serverArgs(dataDir: string): string[] {
  return [...databaseArgs(dataDir), ...POLL_RATE_ARGS];
}

function databaseArgs(dataDir: string): string[] {
  return ['--db-filename', join(dataDir, 'temporal.db'), '--sqlite-pragma', 'journal_mode=WAL'];
}

function filesIn(dataDir: string): { pidFile: string; logFile: string } {
  return { pidFile: join(dataDir, 'temporal.pid'), logFile: join(dataDir, 'temporal.log') };
}

/** Resolves with undefined if Temporal exits before it is ready. */
async function launch(
  lifecycle: Lifecycle,
  { program, dataDir, apiPort }: Setup,
  defaultPorts: { grpc?: number; ui?: number },
): Promise<DevServer | undefined> {
  const { pidFile, logFile } = filesIn(dataDir);
  const ports = {
    port: await freePort(apiPort, defaultPorts.grpc),
    'ui-port': await freePort(apiPort, defaultPorts.ui),
    'http-port': await freePort(apiPort),
    'metrics-port': await freePort(apiPort),
  };
  const portArgs = Object.entries(ports).map(([flag, port]) => `--${flag}=${port}`);

  lifecycle.signal.throwIfAborted();
  // Temporal writes straight to the log file. It runs in its own process group, so that Ctrl-C does not stop it before
  // the parts that use it.
  const log = await open(logFile, 'w');
  const child = execa(program, ['server', 'start-dev', '--ip', LOOPBACK, ...portArgs, ...serverArgs(dataDir)], {
    // execa accepts any file descriptor, though its types list only the first ten.
    stdio: ['ignore', log.fd, log.fd] as Options['stdio'],
    detached: true,
    reject: false,
    forceKillAfterDelay: 5000,
  });
  let ended = false;
  const end = child.finally(() => (ended = true));
  process.once('exit', () => child.kill('SIGKILL'));
  lifecycle.onStop('Temporal', () => {
    child.kill();
    return end;
  });
  await writeFile(pidFile, String(child.pid));
  await log.close();

  // Wait for the banner in the log instead of an open port, because the port could belong to another Temporal.
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await readFile(logFile, 'utf8')).includes(`:${ports['metrics-port']}/metrics`)) {
    if (ended) return undefined;
    if (Date.now() > deadline) throw new StartError(`Temporal did not start in time. Its output is in ${logFile}.`);
    await sleep(50, undefined, { signal: lifecycle.signal });
  }
  void end.then(({ signal, exitCode }) => {
    const how = signal ?? `exit code ${exitCode}`;
    lifecycle.fail(new StartError(`Temporal stopped unexpectedly (${how}). Its output is in ${logFile}.`));
  });
  return { address: `${LOOPBACK}:${ports.port}`, uiUrl: `http://${LOOPBACK}:${ports['ui-port']}` };
}
