// The process that supervises one start program. It is detached, so it outlives the Temporal worker. It reads its input
// on stdin, and prints "settled" once the token is claimed. To stay small, it loads no package unless the program
// fails.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Reason } from '../../rule/facts.js';
import { Attempt } from './attempt.js';
import { describeExit, withOutput } from './messages.js';
import { KEPT_LOGS, readLog, removeLog, trimLog } from './output.js';
import { findProcess, type Process, sessionMembers, thisHost } from './processes.js';
import type { Launch } from './programs.js';
import { attemptAt, attemptsAhead, enqueue } from './queue.js';
import { RedactedLog } from './redacted-log.js';
import { shebangProblem } from './script.js';

export interface SupervisorInput extends Launch {
  clusterDir: string;
  token: string;
  job: unknown;
  stopGrace: number;
  /** If true, the supervisor stops the attempts ahead of it in the queue instead of waiting for them to end. */
  urgent: boolean;
}

const POLL_INTERVAL_MS = 200;

async function supervise(input: SupervisorInput): Promise<void> {
  const attempt = new Attempt(input.clusterDir, input.token);
  const supervisor = await findProcess(process.pid);
  if (!supervisor) throw new Error('The supervisor cannot find itself among the processes.');
  const claimed = await attempt.write('claim', { host: await thisHost(), supervisor });
  const position = claimed ? await enqueue(input.clusterDir, input.token) : 0;
  await new Promise((resolve) => process.stdout.write('settled\n', resolve));
  if (!claimed) return;

  if (await waitInQueue(input, attempt, position)) {
    const old = await attemptAt(input.clusterDir, position - KEPT_LOGS);
    if (old) removeLog(old.path('output.log'));
    await run(input, attempt);
  }
  await attempt.write('over', true);
}

/** Returns false if the attempt was stopped while it waited. */
async function waitInQueue(
  { clusterDir, urgent, stopGrace }: SupervisorInput,
  attempt: Attempt,
  position: number,
): Promise<boolean> {
  for (;;) {
    const earlier = await attemptsAhead(clusterDir, position);
    if (await attempt.has('stop')) return false;
    if (earlier.length === 0) return true;
    if (urgent) for (const other of earlier) await other.stop(stopGrace);
    await sleep(POLL_INTERVAL_MS);
  }
}

async function run(input: SupervisorInput, attempt: Attempt): Promise<void> {
  const redacted = new RedactedLog(attempt.path('output.log'), input.secrets);
  const exit = launch(input, attempt, redacted);
  const checkStopAndTendLog = async (): Promise<void> => {
    if (await attempt.has('stop')) await attempt.interruptOrKill(await otherMembers(), input.stopGrace);
    trimLog(attempt.path('output.log'));
    await redacted.updateIfDue();
  };
  // Keep supervising the program even if the disk is full or someone has removed the log.
  const poll = (): Promise<void> => sleep(POLL_INTERVAL_MS).then(checkStopAndTendLog).catch(ignore);
  let exited = false;
  const polling = (async () => {
    while (!exited) await poll();
  })();
  const failure = await exit.finally(() => (exited = true));
  await redacted.update();
  const interrupted = await attempt.has('interrupt');
  await attempt.write('exit', { failure: interrupted ? null : failure });
  // After a clean exit, any background processes belong to the cluster. After a failure or an interrupt, they may be
  // the real work, whose wrapper script died first.
  if (!failure && !interrupted) return;
  await polling;
  while ((await otherMembers()).length > 0) await poll();
  await redacted.update();
}

/** Resolves when the program has exited. */
async function launch(
  { file, args, cwd, env, secrets, job }: SupervisorInput,
  attempt: Attempt,
  redacted: RedactedLog,
): Promise<Reason | null> {
  const log = attempt.path('output.log');
  await writeFile(attempt.path('job.json'), `${JSON.stringify(job)}\n`, { mode: 0o600 });
  const [stdin, output] = [openSync(attempt.path('job.json'), 'r'), openSync(log, 'a', 0o600)];
  await redacted.update();
  const child = spawn(file, args, { cwd, env, stdio: [stdin, output, output] });
  for (const descriptor of [stdin, output]) closeSync(descriptor);
  if (child.pid === undefined) {
    const [error] = (await once(child, 'error')) as [NodeJS.ErrnoException];
    return notRun(file, (await shebangProblem(file, env.PATH)) ?? error.code);
  }
  const exit = once(child, 'exit');
  await attempt.write('program', (await findProcess(child.pid)) ?? null);
  const [code, signal] = (await exit) as [number | null, string | null];
  const printed = await trimAndRead(log).catch(() => '');
  if (code === 0) return null;
  // With `#!/usr/bin/env`, a missing interpreter does not fail the spawn. Instead, `env` exits with an error.
  const problem = await shebangProblem(file, env.PATH);
  if (problem) return notRun(file, problem);
  const message = withOutput(`The start program ${describeExit(code, signal)}`, printed, secrets);
  return { code: signal ? 'killed' : `exit-${code}`, message };
}

async function trimAndRead(log: string): Promise<string> {
  trimLog(log);
  return (await readLog(log)) ?? '';
}

function notRun(file: string, cause?: string): Reason {
  return { code: 'not-run', message: `The start program ${file} could not be run: ${cause}.` };
}

async function otherMembers(): Promise<Process[]> {
  return (await sessionMembers(process.pid)).filter(({ pid }) => pid !== process.pid);
}

function ignore(): void {}

// Signals to the process group are meant for the program. The supervisor must survive them to record the exit.
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, ignore);
// The Temporal worker may have died since it sent the input.
process.stdout.on('error', ignore);
await supervise((await json(process.stdin)) as SupervisorInput).catch((error: Error) => {
  process.stdout.write(`${error.message}\n`, () => process.exit(1));
});
