// The dialogs that confirm a delete or a cancel.
import type { JSX } from 'preact';
import { formatNodes, workersOf } from '../client/display/counts.js';
import { titleOf } from '../client/display/format.js';
import type { Operation } from '../client/index.js';
import { Dialog } from './dialog.js';
import { type ClusterDialogProps, FreshReadNotice, useFreshRead } from './fresh-read.js';
import { useServer } from './hooks.js';

export function DeleteDialog({ cluster: polled, onDone, onClose }: ClusterDialogProps): JSX.Element {
  const { api } = useServer();
  const read = useFreshRead(polled);
  const { name, health, operations } = read.cluster;
  return (
    <Dialog
      title={`Delete ${name}`}
      confirm="Delete"
      danger
      waiting={read.pending}
      onConfirm={(options) => api.delete(name, options).then(onDone)}
      onClose={onClose}
    >
      <FreshReadNotice read={read} />
      {!read.pending && (
        <p>
          {health === 'missing'
            ? 'The core is still told to delete it, and Dogwatch then drops its record.'
            : `The core will destroy this cluster and its ${formatNodes(workersOf(read.cluster), 'worker')}.`}
          {operations.map(
            (operation) =>
              ` Its unfinished ${titleOf(operation)} is ${operation.readOnly ? 'canceled' : 'stopped'} first.`,
          )}{' '}
          This cannot be undone.
        </p>
      )}
      <label>
        Type its name to confirm
        <input required autocapitalize="off" pattern={name} title={name} />
      </label>
    </Dialog>
  );
}

export function CancelDialog({
  operation,
  onDone,
  onClose,
}: Omit<ClusterDialogProps, 'cluster'> & { operation: Operation }): JSX.Element {
  const { api } = useServer();
  return (
    <Dialog
      title={`Cancel the ${titleOf(operation)}`}
      confirm="Cancel operation"
      danger
      onConfirm={() => api.cancel(operation).then(onDone)}
      onClose={onClose}
    >
      <p>
        {operation.readOnly
          ? 'This ends only the supervision of the change. The core is not told, and its work goes on.'
          : 'The core is asked to stop the attempt, and nothing is rolled back.'}
        {operation.kind !== 'scale' &&
          !operation.readOnly &&
          ' If the cluster stands ready after that, it is running. Until then, it can only be deleted.'}
      </p>
    </Dialog>
  );
}
