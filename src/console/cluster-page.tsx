import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { HEALTH_MEANINGS, isUnhealthy, summaryOf } from '../client/display/counts.js';
import { STALE_MESSAGE, titleOf, versionOf } from '../client/display/format.js';
import type { Cluster, Operation } from '../client/index.js';
import { fleetAddress } from './address.js';
import { ForgetDialog } from './adoption-dialogs.js';
import { type ClusterView, readCluster } from './cluster-view.js';
import { Badge, ExternalLink, ReadOnlyNote, Table, Time, Title } from './components.js';
import { DeleteDialog, RemoveGroupDialog } from './confirm-dialogs.js';
import { AddGroupDialog, EditGroupDialog } from './group-dialogs.js';
import { GroupsCard } from './groups-card.js';
import { type Polled, useAction, usePolling, useServer } from './hooks.js';
import { currentFilter, linkTo, navigate } from './navigation.js';
import { ActionNotice, ReadNotice } from './notices.js';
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

/** A browser opens at most six connections to a host, and the page's own reads need some of them. */
const MAX_LIVE_CARDS = 3;

/** `chosen` is the id of an operation to show first. */
export function ClusterPage({ tenant, name, chosen }: { tenant: string; name: string; chosen?: string }): JSX.Element {
  const { api } = useServer();
  const shown = useMemo((): { cards: Operation[] } => ({ cards: [] }), [chosen]);
  const read = usePolling((signal) => readCluster(api, { name, chosen, before: shown.cards }, signal), [name, chosen]);
  const { value, refresh } = read;
  const { cluster, history = [], cards = [] } = value ?? {};
  shown.cards = cards;
  const [dialog, setDialog] = useState<{ Dialog: (typeof DIALOGS)[DialogName]; group: string }>();
  const open = (which: DialogName, group = ''): void => setDialog({ Dialog: DIALOGS[which], group });
  const onResize = cluster?.actions.includes('scale') ? () => open('scale') : undefined;

  function showLatest(): void {
    setDialog(undefined);
    navigate(linkTo({ tenant, name }));
    refresh();
  }

  return (
    <>
      <a href={fleetAddress(currentFilter())}>← Clusters</a>
      <div class="heading">
        <Title>
          {name} {cluster && <Badge status={cluster.status} />}
        </Title>
        {cluster && <ClusterActions cluster={cluster} onChoose={open} onRefreshed={refresh} />}
      </div>
      <Origin tenant={tenant} cluster={cluster} />
      <PageNotices read={read} />
      {cluster && <ObservedState cluster={cluster} />}
      {cards.map((card, index) => (
        <OperationCard key={card.id} seen={card} live={index < MAX_LIVE_CARDS} onChange={refresh} onResize={onResize} />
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
          <ExternalLink href={cluster?.link}>Open at the core</ExternalLink>
        </p>
      )}
      {cluster && <ReadOnlyNote core={cluster.core} />}
    </>
  );
}

const CHOSEN_PROBLEMS = {
  'not-found': 'The operation in the address was not found on this cluster.',
  earlier: 'The operation in the address belongs to an earlier cluster of this name.',
};

function PageNotices({ read }: { read: Polled<ClusterView> }): JSX.Element {
  const { cluster, chosenProblem } = read.value ?? {};
  return (
    <>
      <ReadNotice read={read} />
      {[cluster?.stale && STALE_MESSAGE, chosenProblem && CHOSEN_PROBLEMS[chosenProblem]].map(
        (warning) =>
          warning && (
            <p key={warning} class="notice" data-status="slowing" role="alert">
              {warning}
            </p>
          ),
      )}
      {!read.value && !read.error && <p class="empty">Loading…</p>}
      {cluster === null && <p class="empty">There is no cluster of this name now.</p>}
    </>
  );
}

function ClusterActions(props: {
  cluster: Cluster;
  onChoose: (dialog: DialogName) => void;
  onRefreshed: () => void;
}): JSX.Element {
  const { cluster, onChoose, onRefreshed } = props;
  const { api, may } = useServer();
  const { busy, error, run } = useAction();
  const orders = may('order') ? cluster.actions : [];
  return (
    <>
      <div class="actions">
        {may('refresh') && (
          <button aria-disabled={busy} onClick={() => run(() => api.refresh(cluster.name).then(onRefreshed))}>
            Refresh
          </button>
        )}
        {orders.includes('scale') && <button onClick={() => onChoose('scale')}>Scale…</button>}
        {orders.includes('upgrade') && <button onClick={() => onChoose('upgrade')}>Upgrade…</button>}
        {orders.includes('delete') && <button onClick={() => onChoose('delete')}>Delete…</button>}
        {may('adopt') && <button onClick={() => onChoose('forget')}>Forget…</button>}
      </div>
      <ActionNotice error={error} />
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
                href={linkTo({ tenant, name: operation.cluster }, operation.id)}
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
