// Runs a job, and shows that it leaves other things as they are.
import { isDeepStrictEqual } from 'node:util';
import { type Answer, type Facts, factsIn, failureOf, type GroupFacts, groupIn, sizeOf } from '../../rule/facts.js';
import type { Job } from '../core.js';
import { describeAnswer } from './answers.js';
import { AttemptFailed, ContractViolation, type Trial } from './trial.js';

/** Some facts that must not change, by the words that name each in a message. */
export type Kept = (facts: Facts) => Record<string, unknown>;

export function nodesOf(...names: string[]): Kept {
  return ofGroups(names, (group) => {
    const { ready, total, upToDate = total } = group;
    return { ready, total, desired: sizeOf(group), upToDate };
  });
}

export function settingsOf(...names: string[]): Kept {
  return ofGroups(names, ({ min, max, autoscaled = false, parameters }) => ({ min, max, autoscaled, parameters }));
}

export function ofGroups(names: string[], pick: (group: GroupFacts) => Record<string, unknown>): Kept {
  return (facts) =>
    Object.fromEntries(
      names.flatMap((name) =>
        Object.entries(pick(groupIn(facts, name))).map(([fact, value]) => [`"${fact}" of group "${name}"`, value]),
      ),
    );
}

export async function readFacts(trial: Trial): Promise<Facts> {
  const answer = await trial.observe();
  const facts = factsIn(answer);
  if (!facts) throw new ContractViolation(describeAnswer(answer));
  return facts;
}

/** A job that moves no count can match before the core has acted, so the cluster is watched for a while longer. */
export async function completeKeeping(trial: Trial, job: Job, ...kept: Kept[]): Promise<void> {
  const valuesIn = (facts: Facts): Map<string, unknown> => new Map(kept.flatMap((each) => Object.entries(each(facts))));
  const before = valuesIn(await readFacts(trial));
  const inspect = (answer: Answer): void => {
    const [failure, facts] = [failureOf(answer, job.token), factsIn(answer)];
    if (failure) throw new AttemptFailed(job, failure);
    for (const [what, value] of facts ? valuesIn(facts) : []) {
      if (isDeepStrictEqual(value, before.get(what))) continue;
      const [from, to] = [before.get(what), value].map((each) => JSON.stringify(each) ?? 'nothing');
      throw new ContractViolation(`The job must not change ${what}, which went from ${from} to ${to}.`);
    }
  };
  await trial.start(job);
  await trial.waitFor(job, inspect);
  await trial.expectToStay(trial.sizes, inspect);
}
