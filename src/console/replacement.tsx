// What an order for one group would do to a cluster's unfinished operations.
import type { JSX } from 'preact';
import { titleOf } from '../client/display/format.js';
import type { Cluster, Operation } from '../client/index.js';
import { changesVersion } from '../rule/kinds.js';
import { groupOf, isWriting } from '../rule/operation.js';
import { offersRetry } from '../rule/status.js';
import { useFeature } from './hooks.js';

export interface Replacement {
  /** The operations that the order ends. */
  replaced: Operation[];
  /** False if the page has since seen another operation that the order would end, which the dialog has not named. */
  supersede: boolean;
}

/** `read` is the cluster as the dialog shows it, and `polled` as the page last saw it. */
export function useReplacement(polled: Cluster, read: Cluster, group: string): Replacement {
  const concurrent = useFeature(read.core, 'concurrent-groups');
  const replaced = replacedBy(read, group, concurrent);
  const named = replacedBy(polled, group, concurrent).every(({ id }) => replaced.some((each) => each.id === id));
  return { replaced, supersede: named && replaced.length > 0 };
}

/** An upgrade is never replaced. The API refuses the order instead. */
function replacedBy({ operations }: Cluster, group: string, concurrent: boolean): Operation[] {
  return operations
    .filter(({ kind }) => !changesVersion(kind))
    .filter((operation) => (groupOf(operation) ?? group) === group || (!concurrent && isWriting(operation)));
}

export function Replacements({ replaced, group }: { replaced: Operation[]; group: string }): JSX.Element {
  return (
    <>
      {replaced.map((operation) => (
        <p key={operation.id} class="notice" data-status="slowing">
          {describeReplacement(operation, group)}
        </p>
      ))}
    </>
  );
}

function describeReplacement(operation: Operation, group: string): string {
  const { kind, status, target } = operation;
  const title = `${offersRetry(status) ? 'stuck' : 'running'} ${titleOf(operation)}`;
  if (kind === 'provision') {
    const others = Object.keys(target).length > 1 ? ' The other groups must still reach their sizes.' : '';
    return `This replaces the ${title} with a provision at this size.${others}`;
  }
  if ((groupOf(operation) ?? group) === group) return `This replaces the ${title}.`;
  return `This cancels the ${title}, because this core works on one group at a time.`;
}
