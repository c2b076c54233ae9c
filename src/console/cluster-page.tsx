import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { HEALTH_MEANINGS, isUnhealthy, summaryOf } from '../client/display/counts.js';
import { STALE_MESSAGE, titleOf, versionOf } from '../client/display/format.js';
import type { Cluster, Operation } from '../client/index.js';
import { addressOf } from './address.js';
import { ForgetDialog } from './adoption-dialogs.js';
import { readCluster } from './cluster-view.js';
import { Badge, ErrorNotice, ReadOnlyNote, Table, Time, Title } from './components.js';
import { DeleteDialog, RemoveGroupDialog } from './confirm-dialogs.js';
import { AddGroupDialog, EditGroupDialog } from './group-dialogs.js';
import { GroupsCard } from './groups-card.js';
import { useAction, usePolling, useServer } from './hooks.js';
import { OperationCard } from './operation-card.js';
import { ScaleDialog } from './scale-dialog.js';
import { UpgradeDialog } from './upgrade-dialog.js';

const DIALOGS = {
  scale: ScaleDialog,
  addGroup: AddGroupDialog,
  editGroup: EditGroupDialog,
  removeGroup: RemoveGroupDialog,
  upgrade: UpgradeDialog,
  delete: DeleteDialog,
  forget: ForgetDialog,
};
type DialogName = keyof typeof DIALOGS;

/** `chosen` is the id of an operation to show first. */
export function ClusterPage({ tenant, name, chosen }: { tenant: string; name: string; chosen?: string }): JSX.Element {
  const { api } = useServer();
  const shown = useMemo((): { cards: Operation[] } => ({ cards: [] }), [chosen]);
  const { value, error, refresh } = usePolling(
    (signal) => readCluster(api, { name, chosen, before: shown.cards }, signal),
    [name, chosen],
  );
  const { cluster, history = [], cards = [] } = value ?? {};
  shown.cards = cards;
  const [dialog, setDialog] = useState<{ Dialog: (typeof DIALOGS)[DialogName]; group: string }>();
  const open = (which: DialogName, group = ''): void => setDialog({ Dialog: DIALOGS[which], group });
  const onResize = cluster?.actions.includes('scale') ? () => open('scale') : undefined;

  function showLatest(): void {
    setDialog(undefined);
    location.hash = addressOf({ tenant, name });
    refresh();
  }

  return (
    <>
      <a href="#/">← Clusters</a>
      <div class="heading">
        <Title>
          {name} {cluster && <Badge status={cluster.status} />}
        </Title>
        {cluster && <ClusterActions cluster={cluster} onChoose={open} onRefreshed={refresh} />}
      </div>
      <Origin tenant={tenant} cluster={cluster} />
      <PageNotices loaded={value !== undefined} error={error} cluster={cluster} />
      {cluster && <ObservedState cluster={cluster} />}
      {cards.map((card) => (
        <OperationCard key={card.id} seen={card} onChange={refresh} onResize={onResize} />
      ))}
      <div class="columns">
        {cluster && <GroupsCard cluster={cluster} onChoose={open} />}
        {history.length > 0 && <History tenant={tenant} operations={history} shown={cards} />}
      </div>
      {cluster && dialog && (
        <dialog.Dialog
          key={dialog.group}
          cluster={cluster}
          group={dialog.group}
          onDone={showLatest}
          onClose={() => setDialog(undefined)}
        />
      )}
    </>
  );
}

/** Whose cluster this is, and how its core knows it. */
function Origin({ tenant, cluster }: { tenant: string; cluster?: Cluster | null }): JSX.Element {
  const { staff } = useServer().session;
  return (
    <>
      {(staff || cluster?.externalId) && (
        <p class="observed quiet">
          {staff && (
            <span>
              Tenant <b>{tenant}</b>
            </span>
          )}
          {cluster?.externalId && (
            <span>
              External id <code>{cluster.externalId}</code>
            </span>
          )}
        </p>
      )}
      {cluster && <ReadOnlyNote core={cluster.core} />}
    </>
  );
}

function PageNotices(props: { loaded: boolean; error: unknown; cluster?: Cluster | null }): JSX.Element {
  const { loaded, error, cluster } = props;
  return (
    <>
      <ErrorNotice error={error} outdated={loaded} />
      {cluster?.stale && (
        <p class="notice" data-status="slowing" role="alert">
          {STALE_MESSAGE}
        </p>
      )}
      {!loaded && !error && <p class="empty">Loading…</p>}
      {cluster === null && <p class="empty">There is no cluster of this name now.</p>}
    </>
  );
}

function ClusterActions(props: {
  cluster: Cluster;
  onChoose: (dialog: DialogName) => void;
  onRefreshed: () => void;
}): JSX.Element | null {
  const { cluster, onChoose, onRefreshed } = props;
  const { api, mayWrite, mayAdopt } = useServer();
  const { busy, error, run } = useAction();
  if (!mayWrite) return null;
  return (
    <>
      <div class="actions">
        <button aria-disabled={busy} onClick={() => run(() => api.refresh(cluster.name).then(onRefreshed))}>
          Refresh
        </button>
        {cluster.actions.includes('scale') && <button onClick={() => onChoose('scale')}>Scale…</button>}
        {cluster.actions.includes('upgrade') && <button onClick={() => onChoose('upgrade')}>Upgrade…</button>}
        {cluster.actions.includes('delete') && <button onClick={() => onChoose('delete')}>Delete…</button>}
        {mayAdopt && <button onClick={() => onChoose('forget')}>Forget…</button>}
      </div>
      <ErrorNotice error={error} />
    </>
  );
}

function ObservedState({ cluster }: { cluster: Cluster }): JSX.Element {
  const { health, observedAt, version } = cluster;
  return (
    <section aria-label="Health">
      <p class="observed">
        <span>
          Health <Badge status={health} />
        </span>
        <b>{summaryOf(cluster)}</b>
        {observedAt && (
          <span class="quiet">
            read from the core at <Time at={observedAt} />
          </span>
        )}
        {version && <span class="quiet">Kubernetes {versionOf(cluster)}</span>}
      </p>
      {isUnhealthy(cluster) && (
        <p class="notice" data-status={health}>
          {HEALTH_MEANINGS[health]}
        </p>
      )}
    </section>
  );
}

function History({
  tenant,
  operations,
  shown,
}: {
  tenant: string;
  operations: Operation[];
  shown: Operation[];
}): JSX.Element {
  return (
    <section class="card">
      <h2>Latest operations</h2>
      <Table name="Operations" columns={['Operation', 'Status', 'Submitted']}>
        {operations.map((operation) => (
          <tr key={operation.id}>
            <td>
              <a
                href={addressOf({ tenant, name: operation.cluster }, operation.id)}
                aria-current={shown.some(({ id }) => id === operation.id)}
              >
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
