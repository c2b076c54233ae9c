import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { countsOf, formatNodes } from '../client/display/counts.js';
import { titleOf } from '../client/display/format.js';
import { sizeOf, sum } from '../rule/facts.js';
import { changesVersion } from '../rule/kinds.js';
import { LIMITS } from '../rule/limits.js';
import { offersRetry } from '../rule/status.js';
import { DeadlinesPreview, Dialog, TextField } from './dialog.js';
import { type ClusterDialogProps, FreshReadNotice, useFreshRead } from './fresh-read.js';
import { useServer } from './hooks.js';

export function UpgradeDialog({ cluster: polled, onDone, onClose }: ClusterDialogProps): JSX.Element {
  const { api } = useServer();
  const read = useFreshRead(polled);
  const [version, setVersion] = useState('');
  const { name, core, groups, operations, version: running, desiredVersion } = read.cluster;
  const workers = sum(groups.map((group) => sizeOf(countsOf(group))));
  const stuck = operations.find(({ kind, status }) => changesVersion(kind) && offersRetry(status));
  return (
    <Dialog
      title={`Upgrade ${name}`}
      confirm="Upgrade"
      waiting={read.pending}
      inputs={version}
      onConfirm={(options) => api.upgrade(name, { version }, options).catch(read.againOnConflict)}
      onDone={onDone}
      onClose={onClose}
    >
      <TextField label="Kubernetes version" maxLength={100} value={version} set={setVersion} />
      <FreshReadNotice read={read} />
      {!read.pending && (
        <p class="notice">
          {running ? `The cluster runs ${running}` : 'The core has not said which version the cluster runs'}
          {desiredVersion && `, and the core is working towards ${desiredVersion}`}. This upgrades its control plane and
          its {formatNodes(workers, 'worker')}, and cannot be undone. Until it ends, no group can be scaled or changed.
        </p>
      )}
      {!read.pending && stuck && (
        <p class="notice" data-status="slowing">
          This replaces the stuck {titleOf(stuck)}.
        </p>
      )}
      <DeadlinesPreview query={{ kind: 'upgrade', add: Math.min(workers, LIMITS.workers), core }} />
    </Dialog>
  );
}
