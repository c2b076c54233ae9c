// Combines the output of the observe program with the status of the latest start.
import type { Facts } from '../../rule/facts.js';
import { factsFrom } from '../facts.js';
import type { Attempt } from './attempt.js';
import { redact, type Variables } from './messages.js';
import { trimLog } from './output.js';
import { attemptAt, attemptsAhead, lastPosition } from './queue.js';

const EMPTY_FACTS: Facts = { ready: false, groups: {} };

/** No error quotes the text, which may hold a secret that Dogwatch does not know. */
export function parseFacts(text: string, secrets: Variables): Facts | null {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    const printed = text.trim() ? 'something other than JSON' : 'nothing';
    throw new Error(`The observe program printed ${printed}. It must print the facts, or null for an absent cluster.`);
  }
  if (json === null) return null;
  const facts = factsFrom(json);
  if (facts.message) facts.message = redact(facts.message, secrets);
  if (facts.failure) {
    const { token, code, message } = facts.failure;
    facts.failure = { token, code: redact(code, secrets), message: redact(message, secrets) };
  }
  return facts;
}

/**
 * While the start program runs, a watch never shows the cluster as ready: the program may still fail, or be halfway
 * through a change. A resync sees the cluster as it is. The start's status is read first, so that the facts are never
 * older than the program's exit.
 */
export async function observeWithStartStatus(
  clusterDir: string,
  resync: boolean,
  observe: () => Promise<Facts | null>,
): Promise<Facts | null> {
  const { failure, busyMessage } = await latestStart(clusterDir);
  if (resync || (!failure && !busyMessage)) {
    const facts = await observe();
    return facts && failure ? { ...facts, failure } : facts;
  }
  // The observe program often fails while a start is running, or after a start was cut short.
  const facts = await observe().catch((error: Error) => ({ ...EMPTY_FACTS, message: error.message }));
  if (failure) return { ...(facts ?? EMPTY_FACTS), failure };
  return { ...(facts ?? EMPTY_FACTS), ready: false, message: [busyMessage, facts?.message].filter(Boolean).join(' ') };
}

async function latestStart(clusterDir: string): Promise<{ failure?: Facts['failure']; busyMessage?: string }> {
  const position = await lastPosition(clusterDir);
  const attempt = await attemptAt(clusterDir, position);
  if (!attempt) return {};
  const status = await attempt.status();
  const exit = await attempt.read('exit');
  if (exit?.failure) return { failure: { token: attempt.token, ...exit.failure } };
  if (status.state === 'over') return exit || (await attempt.has('stop')) ? {} : { failure: supervisorLost(attempt) };
  if (status.state === 'orphaned') trimLog(attempt.path('output.log'));
  const [earlier] = (await attempt.has('program')) ? [] : await attemptsAhead(clusterDir, position);
  return {
    busyMessage: earlier ? `Waiting for the earlier attempt ${earlier.token} to end.` : 'The start program is running.',
  };
}

function supervisorLost({ token }: Attempt): Facts['failure'] {
  const message =
    "The start program's result is unknown, because its supervisor was killed or its host restarted. " +
    'A retry observes the real cluster first.';
  return { token, code: 'supervisor-lost', message };
}
