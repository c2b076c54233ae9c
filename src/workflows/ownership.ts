// One workflow for each cluster that has been adopted or could be discovered. Its id comes from the cluster's id at the
// core, and Temporal runs one workflow under an id, so two records can never hold one cluster.
import { condition, setCurrentDetails, setHandler, upsertMemo } from '@temporalio/workflow';
import { ownerQuery, releaseSignal } from './definitions/messages.js';
import type { Memo, Owner } from './definitions/payloads.js';

/** It closes when its cluster is deleted. For a forgotten cluster it stays open, which keeps discovery away. */
export async function ownership(input: Owner): Promise<void> {
  let owner: Owner | null = input;
  setCurrentDetails(detailsOf(input));
  setHandler(ownerQuery, () => owner, { description: 'The record that holds this cluster.' });
  setHandler(
    releaseSignal,
    (request) => {
      if (!owner || (request?.clusterId !== owner.clusterId && !request?.forgotten)) return;
      owner = request.forgotten ? { ...owner, forgotten: true } : null;
      upsertMemo({ owner } satisfies Memo);
      if (owner) setCurrentDetails(detailsOf(owner));
    },
    { description: 'Sent by the cluster workflow when the cluster is deleted or forgotten. Do not send it by hand.' },
  );
  await condition(() => owner === null);
}

function detailsOf({ tenant, name, forgotten }: Owner): string {
  return forgotten
    ? `The cluster ${name} of tenant ${tenant} was forgotten. While this workflow runs, it is not discovered again.`
    : `This cluster is ${name} of tenant ${tenant}. While this workflow runs, nobody else can adopt it.`;
}
