import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Counts } from '../client/index.js';
import { fleetAddress, type FleetFilter, ignoredIn, WHOLE_FLEET } from './address.js';
import { AdoptDialog } from './adoption-dialogs.js';
import { ReadOnlyNote, Title } from './components.js';
import { CreateDialog } from './create-dialog.js';
import { Filters, StatusCounts } from './fleet-filters.js';
import { FleetTable } from './fleet-table.js';
import { type FleetView, readFleet } from './fleet-view.js';
import { type Polled, usePolling, useServer } from './hooks.js';
import { navigate } from './navigation.js';
import { ReadNotice, SyncWarnings } from './notices.js';
import { SelectionBar, useSelection } from './selection.js';

const DIALOGS = { create: CreateDialog, adopt: AdoptDialog };

export function FleetPage({ filter }: { filter: FleetFilter }): JSX.Element {
  const { api, session, may } = useServer();
  const read = usePolling((signal) => readFleet(api, filter, signal), [filter]);
  const view = read.value;
  const counts = useCounts(read, filter);
  const selection = useSelection(filter, view?.clusters ?? []);
  return (
    <>
      <div class="heading">
        <Title>Clusters</Title>
        <FleetActions />
      </div>
      {session.cores.map(({ name }) => (
        <ReadOnlyNote key={name} core={name} />
      ))}
      {may('inspect') && <SyncWarnings />}
      <ReadNotice read={read} />
      <FilterNotice filter={filter} />
      <Filters filter={filter} tenants={view?.clusters.map(({ tenant }) => tenant) ?? []} />
      <StatusCounts counts={counts} filter={filter} />
      {may('retry') && <SelectionBar selection={selection} filter={filter} counts={counts} onRetried={read.refresh} />}
      {view?.clusters.length ? (
        <FleetTable clusters={view.clusters} filter={filter} selection={may('retry') ? selection : undefined} />
      ) : (
        (view ?? !read.error) && <p class="empty">{view ? describeEmpty(filter) : 'Loading…'}</p>
      )}
      <Pager filter={filter} view={view} />
    </>
  );
}

/** The counts do not depend on the status or the page, so they stay while another one loads, unless that read fails. */
function useCounts({ value, error, overdue }: Polled<FleetView>, filter: FleetFilter): Counts | undefined {
  const scope = fleetAddress({ ...filter, statuses: [], page: 1 });
  const last = useRef<{ scope: string; counts: Counts }>();
  if (value) last.current = { scope, counts: value.counts };
  else if (error || overdue || last.current?.scope !== scope) last.current = undefined;
  return last.current?.counts;
}

/** A mistyped link must pass neither for a healthy fleet nor for a narrow selection. */
function FilterNotice({ filter: { core } }: { filter: FleetFilter }): JSX.Element | null {
  const { cores } = useServer().session;
  const ignored = ignoredIn(location.hash);
  const problems = [
    ignored.length > 0 && `The address has an unknown filter, which is ignored: ${ignored.join(', ')}.`,
    core && !cores.some(({ name }) => name === core) && `The config has no core "${core}".`,
  ].filter(Boolean);
  if (problems.length === 0) return null;
  return (
    <p class="notice" data-status="slowing" role="alert">
      {problems.join(' ')}
    </p>
  );
}

function describeEmpty(filter: FleetFilter): string {
  const filtered = fleetAddress({ ...filter, page: 1 }) !== fleetAddress(WHOLE_FLEET);
  return filtered ? 'No cluster matches.' : 'There are no clusters yet.';
}

function FleetActions(): JSX.Element {
  const { session, may } = useServer();
  const [dialog, setDialog] = useState<keyof typeof DIALOGS>();
  const Dialog = dialog && DIALOGS[dialog];
  return (
    <div class="actions">
      {may('adopt') && <button onClick={() => setDialog('adopt')}>Adopt…</button>}
      {may('order') && session.cores.some(({ readOnly }) => !readOnly) && (
        <button class="primary" onClick={() => setDialog('create')}>
          Create cluster
        </button>
      )}
      {Dialog && <Dialog onClose={() => setDialog(undefined)} />}
    </div>
  );
}

function Pager({ filter, view }: { filter: FleetFilter; view?: FleetView }): JSX.Element | null {
  // The pager stays while a page loads, and its buttons use aria-disabled, so that they keep the keyboard focus.
  const shown = useRef(false);
  if (view) shown.current = view.pages > 1;
  if (!shown.current && (view ?? filter.page === 1)) return null;
  const { page, pages } = view ?? { page: filter.page, pages: undefined };
  const step = (label: string, to: number, possible: boolean): JSX.Element => (
    <button aria-disabled={!possible} onClick={() => possible && navigate(fleetAddress({ ...filter, page: to }))}>
      {label}
    </button>
  );
  return (
    <nav class="pager" aria-label="Pages">
      {step('Previous', page - 1, page > 1)}
      <span>
        Page {page}
        {pages && ` of ${pages}`}
      </span>
      {step('Next', page + 1, page < (pages ?? 0))}
    </nav>
  );
}
