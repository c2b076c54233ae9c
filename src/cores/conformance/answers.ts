// Compares a core's answer with what a check expects, and puts the answer in words.
import { type Answer, factsIn, groupIn, isSettled, type Sizes } from '../../rule/facts.js';
import type { Progress } from '../../rule/goal.js';

/** The sizes at which some groups stand settled, in a ready cluster. Null stands for an absent cluster. */
export type Expected = Sizes | null;

export function shows(answer: Answer, expected: Expected): boolean {
  const facts = factsIn(answer);
  if (!facts || !expected) return !facts && !expected;
  const stands = ([name, size]: [string, number]): boolean =>
    groupIn(facts, name).total === size && isSettled(groupIn(facts, name));
  return facts.ready && Object.entries(expected).every(stands);
}

/** The tokens under which the answer reports a failure. */
export function failedTokens(answer: Answer): string[] {
  return [answer?.failure, ...(factsIn(answer)?.failures ?? [])].flatMap((failure) => failure?.token ?? []);
}

export function describeExpected(expected: Expected): string {
  const groups = Object.entries(expected ?? {}).map(([name, size]) => [name, { ready: size, total: size }] as const);
  return describeCounts(expected && { ready: true, groups: Object.fromEntries(groups) });
}

export function describeCounts(answer: Answer): string {
  const facts = factsIn(answer);
  if (!facts) return 'absent';
  const groups = Object.entries(facts.groups).map(([name, { ready, total, desired = total }]) => {
    return `${ready} of ${total} worker nodes ready in "${name}"${desired === total ? '' : ` (${desired} desired)`}`;
  });
  return `${facts.ready ? 'ready' : 'not ready'}, with ${groups.join(' and ') || 'no group'}`;
}

export function describeAnswer(answer: Answer): string {
  const message = factsIn(answer)?.message;
  return `The core reports the cluster as ${describeCounts(answer)}${message ? `: ${message}` : '.'}`;
}

/** For a job whose success the counts do not show. `progress` is what Dogwatch would display. */
export function describeWait(answer: Answer, { message }: Progress): string {
  const version = factsIn(answer)?.version;
  return `The core reports the cluster as ${describeCounts(answer)}${version ? `, at ${version}` : ''}. ${message}`;
}
