import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { StartRefused } from '../core.js';
import { Attempt } from './attempt.js';
import { isQueued } from './queue.js';
import type { SupervisorInput } from './supervisor.js';

/** Always the compiled supervisor, even when this module runs from source. */
const SUPERVISOR = fileURLToPath(new URL('../../../dist/cores/command/supervisor.js', import.meta.url));

/**
 * Returns once the token is claimed, whether by this supervisor or earlier. The supervisor makes the claim itself, so a
 * Temporal worker that dies here leaves either a running attempt or an unused token.
 */
export async function startSupervisor(input: SupervisorInput): Promise<void> {
  // The argument only shows an operator, in `ps`, which cluster the process belongs to. The input holds secrets, so it
  // is sent on stdin.
  const child = spawn(process.execPath, [SUPERVISOR, input.clusterDir], {
    cwd: input.clusterDir,
    env: {},
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  await once(child, 'spawn');
  child.unref();
  // A write error can be ignored: if the supervisor dies before it reads its input, the missing answer reports that.
  child.stdin.on('error', () => undefined).end(JSON.stringify(input));
  let answer = 'it exited without printing anything';
  for await (answer of createInterface(child.stdout)) break;
  child.stdout.destroy();
  if (answer !== 'settled') throw new Error(`The start program's supervisor failed: ${answer}`);
}

/**
 * A supervisor claims its token first and queues it next, and an observation sees only the queue. A change that moves no
 * count would therefore succeed, without having run, if its start were accepted between the two.
 */
export async function waitUntilQueued(clusterDir: string, token: string, signal: AbortSignal): Promise<void> {
  const attempt = new Attempt(clusterDir, token);
  for (;;) {
    const { state } = await attempt.status();
    const stopped = (await attempt.read('claim')) === null || (await attempt.has('stop'));
    if (stopped || (await isQueued(clusterDir, token))) return;
    if (state === 'over')
      throw new StartRefused('supervisor-lost', 'The start program was not run, because its supervisor failed.');
    await sleep(50, undefined, { signal });
  }
}
