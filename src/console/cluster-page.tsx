import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { STALE_MESSAGE, titleOf } from '../client/display/format.js';
import { latestFirst } from '../client/display/timeline.js';
import { type Cluster, type Dogwatch, DogwatchError, type Operation } from '../client/index.js';
import { DeleteDialog, ScaleDialog } from './cluster-dialogs.js';
import { Badge, ErrorNotice, Table, Time, Title } from './components.js';
import { usePolling, useServer } from './hooks.js';
import { OperationCard } from './operation-card.js';

interface ClusterView {
  /** Null when there is no such cluster. Its operations outlive it. */
  cluster: Cluster | null;
  operations: Operation[];
  shown?: Operation;
}

/** `chosen` is the id of the operation to show. The default is the latest. */
export function ClusterPage({ name, chosen }: { name: string; chosen?: string }): JSX.Element {
  const { api } = useServer();
  const { value, error, refresh } = usePolling((signal) => readCluster(api, { name, chosen }, signal), [name, chosen]);
  const { cluster, operations = [], shown } = value ?? {};

  function showLatest(): void {
    location.hash = `#/clusters/${name}`;
    refresh();
  }

  return (
    <>
      <a href="#/">← Clusters</a>
      <div class="heading">
        <Title>
          {name} {cluster && <Badge status={cluster.status} />}
        </Title>
        {cluster && <ClusterActions cluster={cluster} onDone={showLatest} />}
      </div>
      <ErrorNotice error={error} outdated={value !== undefined} />
      {cluster?.stale && (
        <p class="notice" data-status="slowing" role="alert">
          {STALE_MESSAGE}
        </p>
      )}
      {!value && !error && <p class="empty">Loading…</p>}
      {cluster === null && <p class="empty">There is no cluster of this name now.</p>}
      {shown && <OperationCard key={shown.id} seen={shown} onChange={refresh} />}
      <div class="columns">
        {cluster && <Groups cluster={cluster} />}
        {operations.length > 0 && <History operations={operations} shown={shown?.id} />}
      </div>
    </>
  );
}

async function readCluster(
  api: Dogwatch,
  { name, chosen }: { name: string; chosen?: string },
  signal: AbortSignal,
): Promise<ClusterView> {
  const [cluster, { items }] = await Promise.all([
    api.cluster(name, { signal }).catch((error: unknown) => {
      if (error instanceof DogwatchError && error.status === 404) return null;
      throw error;
    }),
    api.operations({ cluster: name, limit: 10 }, { signal }),
  ]);
  const open = cluster?.operation;
  const id = chosen ?? open?.id ?? latestFirst(items)[0]?.id;
  // The list may lag.
  const shown = id === open?.id ? (open ?? undefined) : id === undefined ? id : await api.operation(id, { signal });
  const byId = new Map([...items, open, shown].flatMap((each) => (each ? [[each.id, each] as const] : [])));
  return { cluster, operations: latestFirst([...byId.values()]), shown };
}

function ClusterActions({ cluster, onDone }: { cluster: Cluster; onDone: () => void }): JSX.Element | null {
  const [dialog, setDialog] = useState<'scale' | 'delete'>();
  if (!useServer().mayWrite) return null;
  const scalable = cluster.status !== 'canceled' && (cluster.operation?.kind ?? 'scale') === 'scale';
  const props = { cluster, onDone, onClose: () => setDialog(undefined) };
  return (
    <div class="actions">
      {scalable && <button onClick={() => setDialog('scale')}>Scale…</button>}
      <button onClick={() => setDialog('delete')}>Delete…</button>
      {dialog === 'scale' && <ScaleDialog {...props} />}
      {dialog === 'delete' && <DeleteDialog {...props} />}
    </div>
  );
}

function Groups({ cluster: { core, groups } }: { cluster: Cluster }): JSX.Element {
  return (
    <section class="card">
      <h2>
        Groups <span class="quiet">on the core {core}</span>
      </h2>
      <Table name="Groups" columns={['Name', 'Confirmed nodes', 'Min', 'Max']}>
        {groups.map(({ name, workers, min, max, autoscaled }) => (
          <tr key={name}>
            <td>
              {name} {autoscaled && <span class="quiet">autoscaled</span>}
            </td>
            <td>{workers}</td>
            <td>{min}</td>
            <td>{max}</td>
          </tr>
        ))}
      </Table>
    </section>
  );
}

function History({ operations, shown }: { operations: Operation[]; shown?: string }): JSX.Element {
  return (
    <section class="card">
      <h2>Latest operations</h2>
      <Table name="Operations" columns={['Operation', 'Status', 'Submitted']}>
        {operations.map((operation) => (
          <tr key={operation.id}>
            <td>
              <a href={`#/clusters/${operation.cluster}/${operation.id}`} aria-current={operation.id === shown}>
                {titleOf(operation)}
              </a>
            </td>
            <td>
              <Badge status={operation.status} />
            </td>
            <td>
              <Time at={operation.submittedAt} />
            </td>
          </tr>
        ))}
      </Table>
    </section>
  );
}
