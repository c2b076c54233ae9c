// Compares what Dogwatch may do in each of its namespaces with what the config needs.
import pLimit from 'p-limit';
import { ALL_NAMESPACES, isForbidden } from '../kubernetes/client.js';
import { FULL_ROLE, remedy } from './access.js';
import { type ClusterApiConfig, namespacesOf } from './config.js';
import { LEASE } from './fencing.js';
import { API_VERSIONS, type Kube } from './objects.js';

const MAX_CONCURRENT_CALLS = 16;
/** The name in a read that only finds out whether it is allowed. No such object needs to exist. */
const PROBE = 'dogwatch-check';
const ORDERS = 'carry out every order for the clusters there';

interface Permission {
  verb: string;
  resource: keyof typeof API_VERSIONS;
  name?: string;
  /** What Dogwatch cannot do without this permission. If this is not set, the permission is required. */
  loss?: string;
}

/** What deploy/cluster-api-rbac-read-only.yaml grants. */
export const TO_READ: Permission[] = [
  { verb: 'get', resource: 'clusters' },
  { verb: 'list', resource: 'clusters' },
  { verb: 'list', resource: 'machinedeployments' },
  { verb: 'list', resource: 'machines' },
  { verb: 'list', resource: 'machinepools', loss: 'show MachinePools as groups' },
  {
    verb: 'list',
    resource: 'machinesets',
    loss: 'say when a preflight check blocks a group, or be sure that a rollout has begun',
  },
  { verb: 'list', resource: 'events', loss: "show Events in an attempt's log" },
];

/** deploy/cluster-api-rbac.yaml also grants these and the next. */
export const TO_CHANGE: Permission[] = [
  { verb: 'patch', resource: 'clusters' },
  { verb: 'delete', resource: 'clusters' },
  { verb: 'delete', resource: 'machines' },
  ...['get', 'create', 'update'].map((verb): Permission => ({ verb, resource: 'leases', name: LEASE })),
  { verb: 'get', resource: 'secrets' },
  { verb: 'patch', resource: 'machinedeployments', loss: 'scale or change a group outside a topology' },
  { verb: 'patch', resource: 'machinepools', loss: 'scale or change a group outside a topology' },
  { verb: 'delete', resource: 'machinedeployments', loss: 'remove a group outside a topology' },
  { verb: 'delete', resource: 'machinepools', loss: 'remove a group outside a topology' },
];

export const TO_CREATE: Permission[] = [
  { verb: 'create', resource: 'clusters' },
  { verb: 'get', resource: 'clusterclasses' },
];

export interface Rights {
  /** False if some listed namespace lacks a right that orders need. */
  ordersEverywhere: boolean;
  notes: string[];
}

/** Throws if a required permission is missing. Returns a sentence for each other loss. */
export async function checkPermissions(kube: Kube, config: ClusterApiConfig): Promise<Rights> {
  const limit = pLimit(MAX_CONCURRENT_CALLS);
  const denials = [...neededPermissions(config)].map(async ([namespace, needed]) => {
    const allowed = await Promise.all(needed.map((each) => limit(isAllowed, kube.in(namespace), each, config)));
    return { namespace, denied: needed.filter((_, index) => !allowed[index]) };
  });
  const namespacesByNote = new Map<string, string[]>();
  const withoutOrders: string[] = [];
  for (const { namespace, denied } of await Promise.all(denials).finally(() => limit.clearQueue())) {
    const names = (loss?: string): string =>
      denied.flatMap((each) => (each.loss === loss ? `${each.verb} ${each.resource}` : [])).join(', ');
    if (names())
      throw new Error(`In ${describe([namespace])}, Dogwatch may not ${names()}. ${remedy(namespace, config)}`);
    const lacksOrders = denied.some(({ loss }) => loss === ORDERS);
    if (lacksOrders) withoutOrders.push(namespace);
    // One sentence about the full Role stands for all the rights that only it grants.
    const listed = lacksOrders ? denied.filter((each) => TO_READ.includes(each)) : denied;
    for (const loss of new Set(listed.map((each) => each.loss))) {
      const note = `Dogwatch may not ${names(loss)}, so it cannot ${loss}.`;
      namespacesByNote.set(note, [...(namespacesByNote.get(note) ?? []), namespace]);
    }
  }
  const notes = [...namespacesByNote].map(([note, namespaces]) => `In ${describe(namespaces)}, ${note}`);
  if (withoutOrders.length === 0) return { ordersEverywhere: true, notes };
  const where = withoutOrders.includes(ALL_NAMESPACES)
    ? ''
    : ` It is missing or incomplete in ${describe(withoutOrders)}.`;
  const orders = `Orders and kubeconfigs work only in namespaces that have the full Role, ${FULL_ROLE}.${where}`;
  return { ordersEverywhere: false, notes: [orders, ...notes] };
}

/** Writes are required only where Dogwatch creates clusters. Elsewhere, it can still watch without them. */
function neededPermissions(config: ClusterApiConfig): Map<string, Permission[]> {
  const { readOnly, clusterClass, namespace, classNamespace = namespace } = config;
  const toChangeAdopted = TO_CHANGE.map((each) => ({
    loss: each.resource === 'secrets' ? 'hand out kubeconfigs' : ORDERS,
    ...each,
  }));
  const needed = new Map(
    namespacesOf(config).map((each) => [each, [...TO_READ, ...(readOnly ? [] : toChangeAdopted)]]),
  );
  // Cluster API reads the class with its own rights, so Dogwatch needs none in another namespace.
  const toCreate = TO_CREATE.filter(({ resource }) => resource !== 'clusterclasses' || classNamespace === namespace);
  return clusterClass && !readOnly ? needed.set(namespace, [...TO_READ, ...TO_CHANGE, ...toCreate]) : needed;
}

/** An access review is a POST, which an audit log shows as a write, so the reads of Cluster API's kinds are tried. */
async function isAllowed(kube: Kube, permission: Permission, config: ClusterApiConfig): Promise<boolean> {
  const { verb, resource, name } = permission;
  const isEverywhere = kube.namespace === ALL_NAMESPACES;
  if (TO_READ.includes(permission)) {
    const read =
      verb === 'list'
        ? kube.list(resource, { fieldSelector: `metadata.name=${PROBE}` })
        : (isEverywhere ? kube.in(config.namespace) : kube).get(resource, PROBE);
    return read.then(
      () => true,
      (error: unknown) => {
        if (isForbidden(error)) return false;
        throw error;
      },
    );
  }
  const group = API_VERSIONS[resource].replace(/\/?[^/]+$/, '');
  const spec = { resourceAttributes: { namespace: isEverywhere ? '' : kube.namespace, group, resource, verb, name } };
  const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
  return (await kube.call<{ status: { allowed: boolean } }>('POST', path, { spec })).status.allowed;
}

function describe(namespaces: string[]): string {
  if (namespaces.includes(ALL_NAMESPACES)) return 'all namespaces at once';
  return `the namespace${namespaces.length > 1 ? 's' : ''} ${namespaces.map((each) => `"${each}"`).join(', ')}`;
}
