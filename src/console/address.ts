// The console's addresses, which are the part of the URL after "#".
import { WORST_FIRST } from '../client/display/fleet.js';
import type { Health } from '../client/index.js';
import { HEALTHS } from '../rule/observed.js';
import type { ClusterStatus } from '../rule/status.js';

/** Which clusters the fleet page shows. An empty field leaves none out. */
export interface FleetFilter {
  /** Worst first. */
  statuses: ClusterStatus[];
  /** The beginning of the name. This and the tenant are as the user typed them. */
  name: string;
  tenant: string;
  core: string;
  health: Health | '';
  /** Counts from 1. */
  page: number;
}

export const WHOLE_FLEET: FleetFilter = { statuses: [], name: '', tenant: '', core: '', health: '', page: 1 };

export interface ClusterPlace {
  /** An address without a tenant is for the caller's own. */
  tenant?: string;
  name: string;
  /** The id of an operation to show first. */
  operation?: string;
}

/** A cluster's address keeps the filter of the fleet page that led to it, for the way back. */
export type Place =
  { page: 'report'; query: URLSearchParams } | { page: 'fleet'; filter: FleetFilter; cluster?: ClusterPlace };

const LABEL = '[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?';
const CLUSTER_PATH = new RegExp(`^#(?:/tenants/(${LABEL}))?/clusters/(${LABEL})(?:/([\\w-]+))?$`);

export const REPORT_ADDRESS = '#/report';

export function fleetAddress(filter: FleetFilter): string {
  return `#/${queryOf(filter)}`;
}

export function clusterAddress({ tenant, name, operation }: ClusterPlace, from = WHOLE_FLEET): string {
  return `#${tenant ? `/tenants/${tenant}` : ''}/clusters/${name}${operation ? `/${operation}` : ''}${queryOf(from)}`;
}

/** An unknown path shows the fleet, and an unknown status, health or page is ignored. */
export function parseAddress(address: string): Place {
  const [path = '', ...rest] = address.split('?');
  const query = new URLSearchParams(rest.join('?'));
  if (path === REPORT_ADDRESS) return { page: 'report', query };
  const [, tenant, name, operation] = CLUSTER_PATH.exec(path) ?? [];
  return { page: 'fleet', filter: filterIn(query), ...(name && { cluster: { tenant, name, operation } }) };
}

/** The parts of an address's filter that `parseAddress` ignores, such as "status=eror". */
export function ignoredIn(address: string): string[] {
  const query = new URLSearchParams(address.split('?').slice(1).join('?'));
  const { statuses, health } = filterIn(query);
  const taken = [...statuses.map((status) => `status=${status}`), `health=${health}`];
  return [...query].flatMap(([key, text]) => {
    if (!text || ['name', 'tenant', 'core', 'page'].includes(key)) return [];
    return text
      .split(',')
      .map((value) => `${key}=${value}`)
      .filter((part) => !taken.includes(part));
  });
}

function filterIn(query: URLSearchParams): FleetFilter {
  const text = (key: string): string => query.get(key) ?? '';
  return {
    statuses: WORST_FIRST.filter((status) => text('status').split(',').includes(status)),
    name: text('name'),
    tenant: text('tenant'),
    core: text('core'),
    health: HEALTHS.find((health) => health === text('health')) ?? '',
    page: /^[1-9]\d{0,5}$/.test(text('page')) ? Number(text('page')) : 1,
  };
}

function queryOf({ statuses, name, tenant, core, health, page }: FleetFilter): string {
  const fields = { status: statuses.join(), name, tenant, core, health, page: page > 1 ? String(page) : '' };
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== ''));
  return query.size > 0 ? `?${query.toString().replaceAll('%2C', ',')}` : '';
}
