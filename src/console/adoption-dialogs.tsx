// The dialogs that make and drop the record of a cluster, and change nothing at its core.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { titleOf } from '../client/display/format.js';
import { LIMITS } from '../rule/limits.js';
import { Choice, Dialog, TextField, useNameFields } from './dialog.js';
import type { ClusterDialogProps } from './fresh-read.js';
import { useServer } from './hooks.js';
import { linkTo, navigate } from './navigation.js';

export function AdoptDialog({ onClose }: { onClose: () => void }): JSX.Element {
  const { api, session } = useServer();
  const cores = session.cores.map(({ name }) => name);
  const { name, tenant, fields } = useNameFields();
  const [externalId, setExternalId] = useState('');
  const [core, setCore] = useState(cores[0] ?? '');

  return (
    <Dialog
      title="Adopt a cluster"
      request={`Adopt ${name}`}
      confirm="Adopt"
      inputs={[tenant, name, core, externalId]}
      onConfirm={() => api.forTenant(tenant).adopt(name, { externalId, core })}
      onDone={() => navigate(linkTo({ tenant, name }))}
      onClose={onClose}
    >
      <p>Dogwatch reads a cluster that exists at the core, and supervises it under this name. Nothing is started.</p>
      {fields}
      {cores.length > 1 && <Choice label="Core" options={cores} value={core} set={setCore} />}
      <TextField label="External id" maxLength={LIMITS.externalId} value={externalId} set={setExternalId} />
      <p class="quiet">The external id is the id by which the core knows the cluster.</p>
    </Dialog>
  );
}

export function ForgetDialog({ cluster, onDone, onClose }: ClusterDialogProps): JSX.Element {
  const { api, session } = useServer();
  const { id, name, core, externalId, operations } = cluster;
  const discovers = session.cores.some((each) => each.name === core && each.discover);
  return (
    <Dialog
      title={`Forget ${name}`}
      confirm="Forget"
      danger
      onConfirm={() => api.forget(name)}
      onDone={onDone}
      onClose={onClose}
    >
      <p>
        <b>Nothing is deleted at the core.</b> Dogwatch drops its record of this cluster, and no longer supervises it.
        {operations.map(
          (operation) =>
            ` Its unfinished ${titleOf(operation)} is canceled${operation.readOnly ? '' : ', and the core is asked to stop the attempt'}.`,
        )}
      </p>
      <p>
        {discovers && 'Discovery will not bring it back. '}To supervise it again, adopt it from the core {core} with the
        external id <code>{externalId ?? id}</code>.
      </p>
    </Dialog>
  );
}
