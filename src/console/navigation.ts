// Follows and changes the browser's address.
import { useLayoutEffect, useState } from 'preact/hooks';
import { clusterAddress, type ClusterPlace, type FleetFilter, parseAddress, WHOLE_FLEET } from './address.js';

export function useAddress(): string {
  const [address, setAddress] = useState(location.hash);
  useLayoutEffect(() => {
    const follow = (): void => setAddress(location.hash);
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return address;
}

/** `replace` adds no entry to the browser's history, so that Back does not undo typing letter by letter. */
export function navigate(address: string, { replace = false } = {}): void {
  if (replace) history.replaceState(history.state, '', address);
  else location.hash = address;
  // The browser's own event comes late or never, and a field that shows the address must not lag behind the keyboard.
  dispatchEvent(new HashChangeEvent('hashchange'));
}

export function currentFilter(): FleetFilter {
  const place = parseAddress(location.hash);
  return place.page === 'fleet' ? place.filter : WHOLE_FLEET;
}

/** The address of a cluster's page, from which "← Clusters" leads back to the current filter. */
export function linkTo({ tenant, name }: Omit<ClusterPlace, 'operation'>, operation?: string): string {
  return clusterAddress({ tenant, name, operation }, currentFilter());
}
