// Shows the page that the address names, under the navigation and the notices that every page has.
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { keyOf } from '../client/display/fleet.js';
import { ALL_TENANTS } from '../rule/limits.js';
import { fleetAddress, parseAddress, type Place, REPORT_ADDRESS } from './address.js';
import { ClusterPage } from './cluster-page.js';
import { Title } from './components.js';
import { FleetPage } from './fleet-page.js';
import { type Connection, ServerContext, useServer } from './hooks.js';
import { LateOutcomes } from './late-outcomes.js';
import { currentFilter, useAddress } from './navigation.js';
import { AccessNotice, SupervisionNotice } from './notices.js';
import { ReportPage } from './report-page.js';

export function Pages({ server }: { server: Connection }): JSX.Element {
  const place = parseAddress(useAddress());
  const subject = place.page === 'report' ? 'Report' : place.cluster?.name;
  useEffect(() => {
    document.title = subject ? `${subject} · Dogwatch` : 'Dogwatch';
    return () => void (document.title = 'Dogwatch');
  }, [subject]);
  return (
    <ServerContext.Provider value={server}>
      <Navigation page={place.page} />
      <SupervisionNotice />
      <AccessNotice />
      <LateOutcomes>
        <Page place={place} />
      </LateOutcomes>
    </ServerContext.Provider>
  );
}

/** Without the report, there is nothing to choose between. */
function Navigation({ page }: { page: Place['page'] }): JSX.Element | null {
  if (!useServer().may('inspect')) return null;
  return (
    <nav class="tabs" aria-label="Console">
      <a href={fleetAddress(currentFilter())} aria-current={page === 'fleet' && 'page'}>
        Clusters
      </a>
      <a href={REPORT_ADDRESS} aria-current={page === 'report' && 'page'}>
        Report
      </a>
    </nav>
  );
}

function Page({ place }: { place: Place }): JSX.Element {
  const { api, session, may } = useServer();
  if (place.page === 'report') return may('inspect') ? <ReportPage query={place.query} /> : <StaffOnly />;
  const { filter, cluster } = place;
  const tenant = cluster?.tenant ?? session.tenant;
  // An address without a tenant does not tell staff which cluster is meant, so they get the list of those that fit.
  if (!cluster || tenant === ALL_TENANTS) {
    const name = cluster?.name ?? filter.name;
    return <FleetPage filter={{ ...filter, name, tenant: session.staff ? filter.tenant : '' }} />;
  }
  // Every request of a cluster's page is for that cluster's tenant.
  const shown = { tenant, name: cluster.name };
  return (
    <ServerContext.Provider value={{ api: api.forTenant(tenant), session }}>
      <ClusterPage key={keyOf(shown)} {...shown} chosen={cluster.operation} />
    </ServerContext.Provider>
  );
}

function StaffOnly(): JSX.Element {
  return (
    <>
      <a href="#/">← Clusters</a>
      <Title>Report</Title>
      <p class="empty">The report is only for staff.</p>
    </>
  );
}
