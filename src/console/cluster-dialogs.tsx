// The dialogs that act on an existing cluster.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { titleOf, workersOf } from '../client/display/format.js';
import type { Cluster, Operation } from '../client/index.js';
import { LIMITS } from '../rule/limits.js';
import { clockRuns } from '../rule/status.js';
import { Choice, DeadlinesPreview, Dialog, SizeField } from './dialog.js';
import { useServer } from './hooks.js';

interface Props {
  cluster: Cluster;
  onDone: (operation: Operation) => void;
  onClose: () => void;
}

export function ScaleDialog({ cluster, onDone, onClose }: Props): JSX.Element {
  const { api } = useServer();
  const { name, core, groups, operation } = cluster;
  const [chosen, setChosen] = useState(groups[0]?.name ?? '');
  const group = groups.find((each) => each.name === chosen);
  const confirmed = group?.workers ?? 0;
  const [workers, setWorkers] = useState(String(confirmed));
  // Supersede only the scale that the user was warned about when the dialog opened.
  const [runningScale] = useState(operation && clockRuns(operation.status) ? operation : null);
  const supersede = runningScale !== null && runningScale.id === operation?.id;
  const add = Math.min(LIMITS.workers, Math.max(0, Math.floor(Number(workers)) - confirmed));

  function choose(next: string): void {
    setChosen(next);
    setWorkers(String(groups.find((each) => each.name === next)?.workers));
  }

  return (
    <Dialog
      title={`Scale ${name}`}
      confirm="Scale"
      onConfirm={(options) =>
        api.scale(name, { group: chosen, workers: Number(workers), supersede }, options).then(onDone)
      }
      onClose={onClose}
    >
      {groups.length > 1 && (
        <Choice label="Group" options={groups.map((each) => each.name)} value={chosen} set={choose} />
      )}
      <SizeField value={workers} min={group?.min} max={group?.max} set={setWorkers} />
      <p class="quiet">
        The group has {confirmed} now, so this adds {add}.
      </p>
      {supersede && (
        <p class="notice" data-status="slowing">
          This replaces the running {titleOf(runningScale)}.
        </p>
      )}
      <DeadlinesPreview query={{ kind: 'scale', add, core }} />
    </Dialog>
  );
}

export function DeleteDialog({ cluster, onDone, onClose }: Props): JSX.Element {
  const { api } = useServer();
  const { name, operation } = cluster;
  return (
    <Dialog
      title={`Delete ${name}`}
      confirm="Delete"
      danger
      onConfirm={(options) => api.delete(name, options).then(onDone)}
      onClose={onClose}
    >
      <p>
        The core will destroy this cluster and its {workersOf(cluster)} worker nodes.
        {operation && ` Its unfinished ${titleOf(operation)} is stopped first.`} This cannot be undone.
      </p>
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
}: Omit<Props, 'cluster'> & { operation: Operation }): JSX.Element {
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
        The attempt is stopped, and nothing is rolled back.
        {operation.kind !== 'scale' && ' After that, the cluster can only be deleted.'}
      </p>
    </Dialog>
  );
}
