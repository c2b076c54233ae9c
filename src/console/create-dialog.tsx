import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Choice, DeadlinesPreview, Dialog, ParametersField, parseParameters, useNameFields } from './dialog.js';
import { FIRST_GROUP, GroupFields } from './group-fields.js';
import { useServer } from './hooks.js';
import { linkTo, navigate } from './navigation.js';

const FATES = ['ok', 'slow', 'hang', 'fail', 'lost-sync'];

export function CreateDialog({ onClose }: { onClose: () => void }): JSX.Element {
  const { api, session } = useServer();
  const cores = session.cores.filter(({ readOnly }) => !readOnly).map(({ name }) => name);
  const { name, tenant, fields } = useNameFields();
  const [rows, setRows] = useState([FIRST_GROUP]);
  const [core, setCore] = useState(cores[0] ?? '');
  const [fate, setFate] = useState('ok');
  const [version, setVersion] = useState('');
  const [parameters, setParameters] = useState('');
  const simulated = session.cores.some((each) => each.name === core && each.type === 'sandbox');

  async function create(options: { idempotencyKey: string }): Promise<void> {
    const details = simulated
      ? { parameters: { sandbox: { provision: fate } } }
      : { version: version.trim() || null, parameters: parseParameters(parameters) };
    const groups = rows.map((row) => ({ name: row.name, workers: Number(row.workers) }));
    await api.forTenant(tenant).create({ name, groups, core, ...details }, options);
  }

  return (
    <Dialog
      title="Create a cluster"
      request={`Create ${name}`}
      confirm="Create"
      inputs={[tenant, name, rows, core, fate, version, parameters]}
      onConfirm={create}
      onDone={() => navigate(linkTo({ tenant, name }))}
      onClose={onClose}
    >
      {fields}
      <GroupFields rows={rows} set={setRows} />
      {session.cores.length > 1 && <Choice label="Core" options={cores} value={core} set={setCore} />}
      {simulated ? (
        <Choice label="Simulated fate" options={FATES} value={fate} set={setFate} />
      ) : (
        <details>
          <summary>Version and parameters</summary>
          <label>
            Kubernetes version
            <input value={version} onInput={(event) => setVersion(event.currentTarget.value)} />
          </label>
          <ParametersField value={parameters} set={setParameters} />
        </details>
      )}
      <DeadlinesPreview query={{ kind: 'provision', core }} />
    </Dialog>
  );
}
