// Combines the output of the observe program with the status of the latest start.
import { type Answer, type Facts, factsIn, type Failure } from '../../rule/facts.js';
import { FailedWithoutFacts } from '../core.js';
import { factsFrom } from '../facts.js';
import { redactAnswer } from '../redaction.js';
import type { Attempt } from './attempt.js';
import { redact, type Variables } from './messages.js';
import { trimLog } from './output.js';
import { parseOutput } from './programs.js';
import { attemptAt, attemptsAhead, lastPosition } from './queue.js';

/** What a cluster's latest start adds to its facts. */
export interface StartStatus {
  failure?: Failure;
  busyMessage?: string;
  /** The status stays as it is until another attempt is queued. */
  final?: boolean;
}

export function parseFacts(text: string, secrets: Variables): Answer {
  const json = parseOutput('observe', text, 'the facts, or null for an absent cluster');
  if (json === null) return null;
  return redactAnswer(factsFrom(json), (part) => redact(part, secrets));
}

/**
 * While the start program runs, a watch never shows the cluster as ready or as absent: the program may still fail, or
 * be halfway through a change. A resync sees the cluster as it is. The start's status is read first, so that the facts
 * are never older than the program's exit.
 */
export async function observeWithStartStatus(
  clusterDir: string,
  resync: boolean,
  observe: () => Promise<Answer>,
): Promise<Answer> {
  const { failure, busyMessage } = await startStatusAt(clusterDir, await lastPosition(clusterDir));
  const answer = await observe().catch((error: Error) => {
    // The observe program often fails while a start is running, or after a start was cut short. No counts are made up
    // for such a read, because the next job's spec would shrink the groups to them.
    if (resync) throw error;
    if (failure) throw new FailedWithoutFacts(error.message, failure);
    throw busyMessage ? new Error(`${busyMessage} ${error.message}`) : error;
  });
  const facts = factsIn(answer);
  const shown = { failure, busyMessage: resync ? undefined : busyMessage };
  if (facts) return withStartStatus(facts, shown);
  if (failure) return { absent: true, failure };
  return shown.busyMessage ? withStartStatus({ ready: false, groups: {} }, shown) : null;
}

export function withStartStatus(printed: Facts, { failure, busyMessage }: StartStatus): Facts {
  const facts = { ...printed };
  // This core waits for its start program before a match, so no attempt is left running for Dogwatch to stop.
  delete facts.running;
  if (failure) return { ...facts, failure };
  if (!busyMessage) return facts;
  return { ...facts, ready: false, message: [busyMessage, facts.message].filter(Boolean).join(' ') };
}

export async function startStatusAt(clusterDir: string, position: number): Promise<StartStatus> {
  const attempt = await attemptAt(clusterDir, position);
  if (!attempt) return { final: true };
  const status = await attempt.status();
  const exit = await attempt.read('exit');
  if (exit?.failure) return { failure: { token: attempt.token, ...exit.failure }, final: true };
  if (status.state === 'over')
    return exit || (await attempt.has('stop')) ? { final: true } : { failure: supervisorLost(attempt) };
  if (status.state === 'orphaned') trimLog(attempt.path('output.log'));
  const [earlier] = (await attempt.has('program')) ? [] : await attemptsAhead(clusterDir, position);
  return {
    busyMessage: earlier ? `Waiting for the earlier attempt ${earlier.token} to end.` : 'The start program is running.',
  };
}

function supervisorLost({ token }: Attempt): Failure {
  const message =
    "The start program's result is unknown, because its supervisor was killed or its host restarted. " +
    'A retry observes the real cluster first.';
  return { token, code: 'supervisor-lost', message };
}
