// The dialogs that confirm a delete, the removal of a group, or a cancel.
import type { JSX } from 'preact';
import { countsOf, formatNodes, workersOf } from '../client/display/counts.js';
import { titleOf } from '../client/display/format.js';
import type { Operation } from '../client/index.js';
import { changesVersion } from '../rule/kinds.js';
import { DeadlinesPreview, Dialog } from './dialog.js';
import { type ClusterDialogProps, FreshReadNotice, type GroupDialogProps, useFreshRead } from './fresh-read.js';
import { useServer } from './hooks.js';
import { Replacements, useReplacement } from './replacement.js';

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
      onConfirm={(options) => api.delete(name, options)}
      onDone={onDone}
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
      <NameCheck name={name} />
    </Dialog>
  );
}

export function RemoveGroupDialog({ cluster: polled, group: name, onDone, onClose }: GroupDialogProps): JSX.Element {
  const { api } = useServer();
  const read = useFreshRead(polled);
  const { replaced, supersede } = useReplacement(polled, read.cluster, name);
  const group = read.cluster.groups.find((each) => each.name === name);
  const nodes = group && formatNodes(countsOf(group).total, 'worker');
  return (
    <Dialog
      title={`Remove the group ${name}`}
      confirm="Remove"
      danger
      waiting={read.pending || !group}
      onConfirm={(options) => api.removeGroup(polled.name, name, { ...options, supersede }).catch(read.againOnConflict)}
      onDone={onDone}
      onClose={onClose}
    >
      <FreshReadNotice read={read} />
      {!read.pending && (
        <>
          <p>
            {nodes
              ? `The core will destroy this group and its ${nodes}. This cannot be undone.`
              : 'The cluster no longer has this group.'}
          </p>
          <Replacements replaced={replaced} group={name} />
        </>
      )}
      <NameCheck name={name} />
      <DeadlinesPreview query={{ kind: 'scale', group: name, core: polled.core }} />
    </Dialog>
  );
}

/** A core may have put any character into a group's name, so the pattern spells each one as its code point. */
function NameCheck({ name }: { name: string }): JSX.Element {
  const pattern = name.replace(/./gsu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
  return (
    <label>
      Type its name to confirm
      <input required autocapitalize="off" pattern={pattern} title={name} />
    </label>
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
      request={`Cancel the ${titleOf(operation)} of ${operation.cluster}`}
      confirm="Cancel operation"
      danger
      onConfirm={() => api.cancel(operation)}
      onDone={onDone}
      onClose={onClose}
    >
      <p>{describeCancel(operation)}</p>
    </Dialog>
  );
}

function describeCancel({ kind, readOnly }: Operation): string {
  if (readOnly) return 'This ends only the supervision of the change. The core is not told, and its work goes on.';
  const stop = 'The core is asked to stop the attempt, and nothing is rolled back.';
  if (kind === 'scale') return stop;
  if (changesVersion(kind)) return `${stop} The core may go on with the upgrade, or leave nodes on both versions.`;
  return `${stop} If the cluster stands ready after that, it is running. Until then, it can only be deleted.`;
}
