// Shows the page that the address names.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { keyOf } from '../client/display/fleet.js';
import { ALL_TENANTS } from '../rule/limits.js';
import { parseAddress } from './address.js';
import { ClusterPage } from './cluster-page.js';
import { FleetPage } from './fleet-page.js';
import { type Connection, ServerContext } from './hooks.js';

/** Every request of a cluster's page is for that cluster's tenant. */
export function Pages({ server }: { server: Connection }): JSX.Element {
  const [address, setAddress] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setAddress(location.hash);
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  const place = parseAddress(address);
  const name = place?.name;
  useEffect(() => {
    document.title = name ? `${name} · Dogwatch` : 'Dogwatch';
    return () => void (document.title = 'Dogwatch');
  }, [name]);

  const { api, session } = server;
  const tenant = place?.tenant ?? session.tenant;
  // An address without a tenant does not tell staff which cluster is meant, so they get the list of those that fit.
  if (!place || tenant === ALL_TENANTS) {
    return (
      <ServerContext.Provider value={server}>
        <FleetPage key={place?.name} search={place?.name} />
      </ServerContext.Provider>
    );
  }
  const cluster = { tenant, name: place.name };
  return (
    <ServerContext.Provider value={{ api: api.forTenant(tenant), session }}>
      <ClusterPage key={keyOf(cluster)} {...cluster} chosen={place.operation} />
    </ServerContext.Provider>
  );
}
