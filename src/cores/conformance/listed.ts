// Compares a core's list with its direct reads. A list may lag, so a difference is waited out.
import { isDeepStrictEqual } from 'node:util';
import { type Facts, factsIn, sizeOf } from '../../rule/facts.js';
import type { ListItem } from '../core.js';
import { describeCounts } from './answers.js';
import { ContractViolation, type Trial } from './trial.js';

export function expectListed(trial: Trial): Promise<string | void> {
  const { id, tenant, name } = trial.cluster;
  return trial.retryUntilTimeout('the list', async (signal) => {
    const { item, problems } = await findListed(trial, signal);
    if (!item) throw new Error([`The list has no cluster with the id ${id}.`, ...problems].join(' '));
    // Discovery brings a lost record back under the listed tenant and name.
    if (item.name !== name || (item.tenant ?? tenant) !== tenant) {
      throw new ContractViolation(`The cluster must be listed with its job's name "${name}" and tenant "${tenant}".`);
    }
    const read = factsIn(await trial.observe());
    if (!read || !isDeepStrictEqual(countsOf(item.facts), countsOf(read))) {
      throw new Error(
        `The list shows the cluster as ${describeCounts(item.facts)}, and a read as ${describeCounts(read)}.`,
      );
    }
    if (problems[0]) throw new Error(problems[0]);
    if (!item.tenant) return 'the list gives no tenant, so discovery cannot restore it';
  });
}

export function expectUnlisted(trial: Trial): Promise<void> {
  return trial.retryUntilTimeout('the list', async (signal) => {
    if ((await findListed(trial, signal)).item) throw new Error('The list still has the deleted cluster.');
  });
}

async function findListed(
  { core, cluster }: Trial,
  signal: AbortSignal,
): Promise<{ item?: ListItem; problems: string[] }> {
  if (!core.list) throw new ContractViolation('The core declares "list", and has none.');
  const { items, problems } = await core.list({ signal });
  return {
    item: items.find(({ id }) => id === cluster.id),
    problems: problems.filter((text) => text.includes(cluster.id)),
  };
}

function countsOf({ ready, groups }: Facts): unknown {
  const counts = Object.entries(groups).map(
    ([name, group]) => [name, [group.ready, group.total, sizeOf(group)]] as const,
  );
  return [ready, new Map(counts)];
}
