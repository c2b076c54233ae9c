// The read of the core that a dialog makes as it opens, so that the user confirms real counts.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { HEALTH_MEANINGS } from '../client/display/counts.js';
import { type Cluster, DogwatchError } from '../client/index.js';
import { Time } from './components.js';
import { useServer } from './hooks.js';

const REPLACEMENT_OFFER =
  'Another operation began while this dialog was open, so nothing was ordered. Confirm again to replace that operation.';

export interface ClusterDialogProps {
  /** The page's own copy, which changes as the page polls. */
  cluster: Cluster;
  onDone: () => void;
  onClose: () => void;
}

export type GroupDialogProps = ClusterDialogProps & { group: string };

export interface FreshRead {
  /** It does not change until `again` is called, so the counts stay still while the user decides. */
  cluster: Cluster;
  pending: boolean;
  again: () => void;
  /** Throws again. A 409 means that the cluster has changed since it was read, so it is read again. */
  againOnConflict: (error: unknown) => never;
}

export function useFreshRead(polled: Cluster): FreshRead {
  const { api } = useServer();
  const [state, setState] = useState({ cluster: polled, pending: true });
  useEffect(() => {
    if (!state.pending) return undefined;
    const controller = new AbortController();
    const { signal } = controller;
    void api
      .refresh(polled.name, { signal })
      .catch((): Cluster => ({ ...polled, health: 'unknown' }))
      .then((cluster) => signal.aborted || setState({ cluster, pending: false }));
    return () => controller.abort();
  }, [state.pending]);
  const again = (): void => setState(({ cluster }) => ({ cluster, pending: true }));
  function againOnConflict(error: unknown): never {
    if (!(error instanceof DogwatchError) || error.status !== 409) throw error;
    again();
    // The API tells a program which field to send. The dialog sends that field once it has named what it replaces.
    throw error.message.includes('"supersede"') ? new Error(REPLACEMENT_OFFER) : error;
  }
  return { ...state, again, againOnConflict };
}

/** `consequence` says what a failed read means for this dialog. */
export function FreshReadNotice({ read, consequence }: { read: FreshRead; consequence?: string }): JSX.Element {
  const { cluster, pending, again } = read;
  const { health, observedAt } = cluster;
  return (
    <div role="status">
      {pending && <p class="quiet">Reading the core…</p>}
      {!pending && health === 'missing' && (
        <p class="notice" data-status="missing">
          {HEALTH_MEANINGS.missing}
        </p>
      )}
      {!pending && health === 'unknown' && (
        <p class="notice" data-status="slowing">
          {HEALTH_MEANINGS.unknown} These counts are from {observedAt ? <Time at={observedAt} /> : "Dogwatch's record"},
          and may be wrong. {consequence}{' '}
          <button type="button" onClick={again}>
            Read again
          </button>
        </p>
      )}
    </div>
  );
}
