import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { isUnhealthy, summaryOf } from '../client/display/counts.js';
import { keyOf, warningsOf, WORST_FIRST } from '../client/display/fleet.js';
import { causeOf, versionOf, worstTitleOf } from '../client/display/format.js';
import type { Cluster, Counts } from '../client/index.js';
import { sum } from '../rule/facts.js';
import type { ClusterStatus } from '../rule/status.js';
import { addressOf } from './address.js';
import { AdoptDialog } from './adoption-dialogs.js';
import { Badge, Countdown, ErrorNotice, ReadOnlyNote, Table, Time, Title } from './components.js';
import { CreateDialog } from './create-dialog.js';
import { type PageStart, readFleet } from './fleet-paging.js';
import { usePolling, useServer } from './hooks.js';

interface Filter {
  status?: ClusterStatus;
  prefix: string;
  /** Where each page after the first began. */
  places: PageStart[];
}

const DIALOGS = { create: CreateDialog, adopt: AdoptDialog };

/** `search` is the text with which the search field starts. */
export function FleetPage({ search: initial = '' }: { search?: string }): JSX.Element {
  const { api, session } = useServer();
  // Kept in the browser's history, so that Back from a cluster returns to the same page.
  const [filter, setFilter] = useState<Filter>((history.state as Filter | null) ?? { prefix: initial, places: [] });
  useEffect(() => history.replaceState(filter, ''), [filter]);
  const { status, prefix, places } = filter;
  const view = { status, prefix, from: places.at(-1) };
  const { value, error } = usePolling((signal) => readFleet(api, view, signal), [view]);
  const [counts, setCounts] = useState<Counts>();
  useEffect(() => value && setCounts(value.counts), [value]);

  function search({ currentTarget: field }: { currentTarget: HTMLInputElement }): void {
    field.value = field.value.toLowerCase().replace(/[^a-z0-9-]/g, '');
    setFilter({ status, prefix: field.value, places: [] });
  }

  return (
    <>
      <div class="heading">
        <Title>Clusters</Title>
        <input
          type="search"
          aria-label="Name begins with"
          placeholder="Name begins with…"
          maxLength={63}
          value={prefix}
          onInput={search}
        />
        <FleetActions />
      </div>
      {session.cores.map(({ name }) => (
        <ReadOnlyNote key={name} core={name} />
      ))}
      {session.staff && <SyncWarnings />}
      <ErrorNotice error={error} outdated={value !== undefined} />
      {counts && (
        <StatusCounts counts={counts} chosen={status} choose={(status) => setFilter({ status, prefix, places: [] })} />
      )}
      {value ? <Clusters clusters={value.clusters} filter={filter} /> : !error && <p class="empty">Loading…</p>}
      <Pager places={places} next={value?.next} go={(places) => setFilter({ ...filter, places })} />
    </>
  );
}

/** The fleet's own read shows an outage of the API, so this one's error is left out. */
function SyncWarnings(): JSX.Element {
  const { api } = useServer();
  const { value } = usePolling((signal) => api.sync({ signal }), [], 10_000);
  return <>{value && warningsOf(value).map((warning) => <ErrorNotice key={warning} error={new Error(warning)} />)}</>;
}

function FleetActions(): JSX.Element {
  const { session, mayWrite, mayAdopt } = useServer();
  const [dialog, setDialog] = useState<keyof typeof DIALOGS>();
  const Dialog = dialog && DIALOGS[dialog];
  return (
    <div class="actions">
      {mayAdopt && <button onClick={() => setDialog('adopt')}>Adopt…</button>}
      {mayWrite && session.cores.some(({ readOnly }) => !readOnly) && (
        <button class="primary" onClick={() => setDialog('create')}>
          Create cluster
        </button>
      )}
      {Dialog && <Dialog onClose={() => setDialog(undefined)} />}
    </div>
  );
}

function StatusCounts(props: {
  counts: Counts;
  chosen?: ClusterStatus;
  choose: (status?: ClusterStatus) => void;
}): JSX.Element {
  const { counts, chosen, choose } = props;
  return (
    <div class="status-counts" role="group" aria-label="Filter by status">
      <button aria-pressed={!chosen} onClick={() => choose()}>
        <b>{sum(Object.values(counts))}</b> <span class="badge">all</span>
      </button>
      {WORST_FIRST.map((status) => (
        <button
          key={status}
          class={counts[status] === 0 ? 'none' : ''}
          aria-pressed={status === chosen}
          onClick={() => choose(status === chosen ? undefined : status)}
        >
          <b>{counts[status]}</b> <Badge status={status} />
        </button>
      ))}
    </div>
  );
}

function Clusters({ clusters, filter }: { clusters: Cluster[]; filter: Filter }): JSX.Element {
  if (clusters.length === 0) {
    if (filter.places.length > 0) return <p class="empty">There are no more clusters.</p>;
    return (
      <p class="empty">{(filter.status ?? filter.prefix) ? 'No cluster matches.' : 'There are no clusters yet.'}</p>
    );
  }
  return (
    <div class="card">
      <Table name="Clusters" columns={['Name', 'Status', 'Health', 'Nodes', 'Operation', 'Next']}>
        {clusters.map((cluster) => (
          <Row key={keyOf(cluster)} cluster={cluster} />
        ))}
      </Table>
    </div>
  );
}

function Row({ cluster }: { cluster: Cluster }): JSX.Element {
  const { staff } = useServer().session;
  const { tenant, name, status, health, observedAt, operation } = cluster;
  return (
    <tr>
      <td>
        <a href={addressOf(cluster)}>{name}</a>
        {staff && <div class="quiet">tenant {tenant}</div>}
      </td>
      <td>
        <Badge status={status} />
        {cluster.version && <div class="quiet">{versionOf(cluster)}</div>}
      </td>
      <td>{isUnhealthy(cluster) ? <Badge status={health} /> : <span class="quiet">{health}</span>}</td>
      <td>
        {summaryOf(cluster)}
        {observedAt && (
          <div class="quiet">
            read at <Time at={observedAt} />
          </div>
        )}
      </td>
      <td>
        {worstTitleOf(cluster)}
        {operation && <div class="quiet clamp">{causeOf(operation)}</div>}
      </td>
      <td>
        {operation && (operation.actions.includes('retry') ? 'retry or cancel' : <Countdown operation={operation} />)}
      </td>
    </tr>
  );
}

function Pager({
  places,
  next,
  go,
}: {
  places: PageStart[];
  next?: PageStart;
  go: (places: PageStart[]) => void;
}): JSX.Element | null {
  if (places.length === 0 && !next) return null;
  // The buttons use aria-disabled, because `disabled` would drop the keyboard focus while a page loads.
  return (
    <nav class="pager" aria-label="Pages">
      <button aria-disabled={places.length === 0} onClick={() => go(places.slice(0, -1))}>
        Previous
      </button>
      Page {places.length + 1}
      <button aria-disabled={!next} onClick={() => next && go([...places, next])}>
        Next
      </button>
    </nav>
  );
}
