// The controls that narrow the fleet page down. Each shows a part of the address, and changes it.
import type { ComponentChildren, JSX } from 'preact';
import { WORST_FIRST } from '../client/display/fleet.js';
import type { Counts } from '../client/index.js';
import { HEALTHS } from '../rule/observed.js';
import type { ClusterStatus } from '../rule/status.js';
import { fleetAddress, type FleetFilter, WHOLE_FLEET } from './address.js';
import { Badge } from './components.js';
import { countOf, NEED_A_PERSON } from './fleet-view.js';
import { useServer } from './hooks.js';
import { navigate } from './navigation.js';

/** A changed filter begins on its first page. */
export function narrowed(filter: FleetFilter, change: Partial<FleetFilter>): string {
  return fleetAddress({ ...filter, ...change, page: 1 });
}

/** `tenants` are suggestions, because the API has no list of all tenants. */
export function Filters({ filter, tenants }: { filter: FleetFilter; tenants: string[] }): JSX.Element {
  const { staff, cores } = useServer().session;
  const typed = (key: 'name' | 'tenant'): JSX.InputHTMLAttributes => ({
    value: filter[key],
    maxLength: 63,
    autocapitalize: 'off',
    spellcheck: false,
    onInput: ({ currentTarget }) => navigate(narrowed(filter, { [key]: currentTarget.value }), { replace: true }),
  });
  const choice = (label: string, key: 'core' | 'health', options: readonly string[]): JSX.Element => (
    <select
      aria-label={`Filter by ${key}`}
      value={filter[key]}
      onChange={({ currentTarget }) => navigate(narrowed(filter, { [key]: currentTarget.value }))}
    >
      {[...new Set(['', ...options, filter[key]])].map((option) => (
        <option key={option} value={option}>
          {option || label}
        </option>
      ))}
    </select>
  );
  return (
    <div class="filters" role="search">
      <input type="search" aria-label="Name begins with" placeholder="Find by name" {...typed('name')} />
      {staff && (
        <>
          <input aria-label="Filter by tenant" placeholder="All tenants" list="tenants" {...typed('tenant')} />
          <datalist id="tenants">
            {[...new Set(tenants)].sort().map((tenant) => (
              <option key={tenant} value={tenant} />
            ))}
          </datalist>
        </>
      )}
      {choice(
        'All cores',
        'core',
        cores.map(({ name }) => name),
      )}
      {choice('Any health', 'health', HEALTHS)}
      {narrowed(filter, {}) !== fleetAddress(WHOLE_FLEET) && <a href={fleetAddress(WHOLE_FLEET)}>Clear filters</a>}
    </div>
  );
}

/** `counts` is undefined until they have been read for this filter. */
export function StatusCounts({ counts, filter }: { counts?: Counts; filter: FleetFilter }): JSX.Element {
  const chosen = filter.statuses;
  function tile(statuses: ClusterStatus[], label: ComponentChildren): JSX.Element {
    const count = counts && countOf(counts, statuses.length > 0 ? statuses : WORST_FIRST);
    const exact = statuses.join() === chosen.join();
    return (
      <button
        key={statuses.join()}
        class={count ? '' : 'none'}
        aria-pressed={exact || (statuses.length === 1 && statuses.every((status) => chosen.includes(status)))}
        onClick={() => navigate(narrowed(filter, { statuses: exact ? [] : statuses }))}
      >
        <b>{count ?? '–'}</b> {label}
      </button>
    );
  }
  return (
    <div class="status-counts" role="group" aria-label="Filter by status">
      {tile([], <span class="badge">all</span>)}
      {tile(
        NEED_A_PERSON,
        <span class="badge" data-status="error">
          {counts && countOf(counts, NEED_A_PERSON) === 1 ? 'needs' : 'need'} a person
        </span>,
      )}
      {WORST_FIRST.map((status) => tile([status], <Badge status={status} />))}
    </div>
  );
}
