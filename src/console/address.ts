// The address of a cluster's page, which is the part of the URL after "#".

export interface Place {
  /** An address without a tenant is for the caller's own. */
  tenant?: string;
  name: string;
  /** The id of an operation to show first. */
  operation?: string;
}

const LABEL = '[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?';
const ADDRESS = new RegExp(`^#(?:/tenants/(${LABEL}))?/clusters/(${LABEL})(?:/([0-9a-f-]+))?$`);

export function addressOf({ tenant, name }: { tenant: string; name: string }, operation?: string): string {
  return `#/tenants/${tenant}/clusters/${name}${operation ? `/${operation}` : ''}`;
}

/** Null for any other address, which shows the fleet. */
export function parseAddress(address: string): Place | null {
  const [, tenant, name, operation] = ADDRESS.exec(address) ?? [];
  return name ? { tenant, name, operation } : null;
}
