// Keeps credentials out of what a core says, which is shown to users and stored in Temporal.
import type { Answer, Facts, Failure, GroupFacts } from '../rule/facts.js';
import {
  type Call,
  type ClusterRef,
  type Core,
  FailedWithoutFacts,
  type Listing,
  type LoggedAttempt,
  StartRefused,
} from './core.js';
import { blankCredentials } from './credential-shapes.js';
import { cleanLog } from './log-text.js';

export type Redact = (text: string) => string;

/** Blanks well-known credentials in the core's messages, failures, logs and errors. A kubeconfig passes unchanged. */
export function withRedaction(core: Core): Core {
  const kubeconfig = core.kubeconfig?.bind(core);
  const logs = core.logs?.bind(core);
  const list = core.list?.bind(core);
  const identify = core.identify?.bind(core);
  const place = core.place?.bind(core);
  const stateFolderId = core.stateFolderId?.bind(core);
  return {
    ...core,
    start: guarded((job, call) => core.start(job, call)),
    observe: guarded(async (cluster, call) => redactAnswer(await core.observe(cluster, call), blankCredentials)),
    stop: guarded((cluster, token, call) => core.stop(cluster, token, call)),
    check: guarded(async (call) => blankCredentials(await core.check(call))),
    ...(kubeconfig && { kubeconfig: guarded(kubeconfig) }),
    ...(logs && {
      logs: guarded(async (cluster: ClusterRef, attempt: LoggedAttempt, call: Call) => {
        const output = await logs(cluster, attempt, call);
        return output && cleanLog(output);
      }),
    }),
    ...(list && { list: guarded(async (call: Call) => redactListing(await list(call), blankCredentials)) }),
    ...(identify && { identify: guarded(identify) }),
    ...(place && { place: guarded(place) }),
    ...(stateFolderId && { stateFolderId: guarded(stateFolderId) }),
  };
}

/** Redacts every text in an answer. Attempt tokens stay, because Dogwatch compares them. */
export function redactAnswer(answer: Answer, redact: Redact): Answer {
  if (!answer) return null;
  if ('absent' in answer) return { ...answer, failure: redactFailure(answer.failure, redact) };
  return redactFacts(answer, redact);
}

export function redactListing({ items, problems }: Listing, redact: Redact): Listing {
  return {
    items: items.map((item) => ({ ...item, facts: redactFacts(item.facts, redact) })),
    problems: problems.map((problem) => redact(problem)),
  };
}

function redactFacts(facts: Facts, redact: Redact): Facts {
  const { message, failure, failures, link } = facts;
  const groups = Object.entries(facts.groups).map(([name, group]): [string, GroupFacts] => [
    name,
    group.message ? { ...group, message: redact(group.message) } : group,
  ]);
  return {
    ...facts,
    groups: Object.fromEntries(groups),
    ...(message && { message: redact(message) }),
    // A link with a part blanked would lead nowhere.
    ...(link && redact(link) !== link && { link: undefined }),
    ...(failure && { failure: redactFailure(failure, redact) }),
    ...(failures && { failures: failures.map((each) => redactFailure(each, redact)) }),
  };
}

function redactFailure({ token, code, message }: Failure, redact: Redact): Failure {
  return { token, code: redact(code), message: redact(message) };
}

function guarded<Args extends unknown[], T>(method: (...args: Args) => T | Promise<T>): (...args: Args) => Promise<T> {
  return async (...args) => {
    try {
      return await method(...args);
    } catch (error) {
      redactError(error);
      throw error;
    }
  };
}

/** Changes the error in place, because callers act on its class and fields. Logs also show its stack and causes. */
function redactError(error: unknown, seen = new Set<unknown>()): void {
  if (!(error instanceof Error) || seen.has(error)) return;
  const texts = {
    stack: error.stack,
    message: error.message,
    ...(error instanceof StartRefused && { code: error.code }),
  };
  for (const [field, text = ''] of Object.entries(texts)) {
    const value = blankCredentials(text);
    // A DOMException's message cannot be assigned.
    if (value !== text) Object.defineProperty(error, field, { value, configurable: true, writable: true });
  }
  if (error instanceof FailedWithoutFacts) {
    Object.assign(error, { failure: redactFailure(error.failure, blankCredentials) });
  }
  redactError(error.cause, seen.add(error));
}
