// The operations that the user has picked on the fleet page, to retry them together.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatCount } from '../client/display/counts.js';
import { keyOf } from '../client/display/fleet.js';
import type { Cluster, Counts, Operation } from '../client/index.js';
import { fleetAddress, type FleetFilter } from './address.js';
import { countOf, NEED_A_PERSON, readRetryable, within } from './fleet-view.js';
import { useAction, useServer } from './hooks.js';
import { ActionNotice } from './notices.js';
import { RetryAllDialog } from './retry-all-dialog.js';

export interface Selection {
  operations: Operation[];
  has: (operation: Operation) => boolean;
  set: (clusters: Cluster[], selected: boolean) => void;
  clear: () => void;
}

/**
 * A selection lasts through the pages of one filter. It holds attempts, so an operation that was restarted and has
 * failed again is no longer selected. `shown` are the clusters whose latest state is known.
 */
export function useSelection(filter: FleetFilter, shown: Cluster[]): Selection {
  const scope = fleetAddress({ ...filter, page: 1 });
  const [state, setState] = useState({ scope, picked: [] as Operation[] });
  if (state.scope !== scope) setState({ scope, picked: [] });
  const offered = new Set(shown.flatMap(retryableOf).map(attemptOf));
  const operations = state.picked.filter((each) => !belongsTo(shown, each) || offered.has(attemptOf(each)));
  const attempts = new Set(operations.map(attemptOf));
  return {
    operations,
    has: (operation) => attempts.has(attemptOf(operation)),
    set: (clusters, selected) =>
      setState((now) => {
        if (now.scope !== scope) return now;
        const others = now.picked.filter((each) => !belongsTo(clusters, each));
        return { scope, picked: selected ? [...others, ...clusters.flatMap(retryableOf)] : others };
      }),
    clear: () => setState((now) => ({ ...now, picked: [] })),
  };
}

function retryableOf({ tenant, operations }: Cluster): Operation[] {
  return operations.filter(({ actions }) => actions.includes('retry')).map((operation) => ({ ...operation, tenant }));
}

function attemptOf({ id, attempt }: Operation): string {
  return `${id}/${attempt}`;
}

function belongsTo(clusters: Cluster[], { tenant = '', cluster: name }: Operation): boolean {
  return clusters.some((cluster) => keyOf(cluster) === keyOf({ tenant, name }));
}

/** Shows nothing if the clusters have no operation to retry. */
export function SelectBox(props: { label: string; clusters: Cluster[]; selection: Selection }): JSX.Element | null {
  const { label, clusters, selection } = props;
  const states = clusters.flatMap(retryableOf).map(selection.has);
  if (states.length === 0) return null;
  return (
    <input
      type="checkbox"
      aria-label={label}
      checked={!states.includes(false)}
      indeterminate={states.includes(false) && states.includes(true)}
      onChange={(event) => selection.set(clusters, event.currentTarget.checked)}
    />
  );
}

export function SelectionBar(props: {
  selection: Selection;
  filter: FleetFilter;
  counts?: Counts;
  onRetried: () => void;
}): JSX.Element {
  const { selection, filter, counts, onRetried } = props;
  const { api } = useServer();
  const { busy, error, run } = useAction();
  // The dialog keeps the operations that it opened with, whatever the page reads meanwhile.
  const [retrying, setRetrying] = useState<Operation[]>();
  const matching = counts ? countOf(counts, within(filter, NEED_A_PERSON)) : 0;
  const selected = selection.operations.length;
  return (
    <>
      {matching + selected > 0 && (
        <div class="selection" role="group" aria-label="Selection">
          <span role="status">
            {selected > 0 ? <b>{formatCount(selected, 'operation')} selected</b> : 'Select clusters to retry.'}
          </span>
          {matching > 0 && (
            <button
              aria-disabled={busy}
              onClick={() => run(async () => selection.set(await readRetryable(api, filter), true))}
            >
              Select all that match ({matching})
            </button>
          )}
          {selected > 0 && <button onClick={selection.clear}>Clear selection</button>}
          <button
            class="primary"
            aria-disabled={selected === 0}
            onClick={() => selected > 0 && setRetrying(selection.operations)}
          >
            Retry selected…
          </button>
        </div>
      )}
      <ActionNotice error={error} />
      {retrying && (
        <RetryAllDialog
          operations={retrying}
          onEnd={() => (selection.clear(), onRetried())}
          onClose={() => setRetrying(undefined)}
        />
      )}
    </>
  );
}
