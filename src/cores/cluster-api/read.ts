// Reads the objects that belong to Clusters. Owners are read before what they own, so that the Machines are never older
// than a status which says that a change has been acted on.
import { nullIfForbidden, type Resource, type Selectors } from '../kubernetes/client.js';
import { LABEL_VALUE } from '../kubernetes/syntax.js';
import { type Cluster, CLUSTER_NAME, type ClusterObjects, type Kinds, type Kube, type Machine } from './objects.js';
import { rolloutFieldsOf } from './rollout.js';

/** Keeps a URL short. */
const MAX_NAMES_IN_SELECTOR = 50;
/** The API server goes through all the objects for each selector, so one list of everything soon costs less. */
const MAX_SELECTORS = 6;
const MACHINE_CONDITIONS = ['Ready', 'Available', 'UpToDate', 'Deleting'];

/** A Cluster with its MachineDeployments and MachinePools. */
export type Outline = Omit<ClusterObjects, 'machinesets' | 'machines'>;

/** Without `wholeMachines`, a Machine has only the fields that facts are made from. */
export async function readObjects(
  kube: Kube,
  cluster: Cluster,
  { wholeMachines = false } = {},
): Promise<ClusterObjects> {
  const [objects] = await withMachines(kube, await withGroups(kube, [cluster]), { wholeMachines });
  return objects as ClusterObjects;
}

/** For a write that needs no Machines. The sooner it follows its read, the less often it conflicts. */
export async function readWithoutMachines(kube: Kube, cluster: Cluster): Promise<ClusterObjects> {
  const [outline] = await withGroups(kube, [cluster]);
  return { ...(outline as Outline), machinesets: [], machines: [] };
}

export async function withGroups(kube: Kube, clusters: Cluster[]): Promise<Outline[]> {
  const [deploymentsOf, poolsOf] = await Promise.all([
    listOwned(kube, 'machinedeployments', clusters),
    listOwned(kube, 'machinepools', clusters).catch(nullIfForbidden),
  ]);
  return clusters.map((cluster) => ({
    cluster,
    machinedeployments: deploymentsOf(cluster),
    machinepools: poolsOf?.(cluster) ?? null,
  }));
}

export async function withMachines(
  kube: Kube,
  outlines: Outline[],
  { wholeMachines = false } = {},
): Promise<ClusterObjects[]> {
  const clusters = outlines.map(({ cluster }) => cluster);
  const setsOf = await listOwned(kube, 'machinesets', clusters, trimMachineSet).catch(nullIfForbidden);
  const machinesOf = await listOwned(kube, 'machines', clusters, wholeMachines ? undefined : trimMachine);
  return outlines.map((outline) => ({
    ...outline,
    machinesets: setsOf?.(outline.cluster) ?? [],
    machines: machinesOf(outline.cluster),
  }));
}

/** Lists one kind for all these Clusters at once, and returns a lookup by Cluster. */
async function listOwned<K extends keyof Kinds>(
  kube: Kube,
  kind: K,
  clusters: Cluster[],
  trim: (item: Kinds[K]) => Kinds[K] = (item) => item,
): Promise<(cluster: Cluster) => Kinds[K][]> {
  const keyOf = ({ metadata }: Cluster): string => `${metadata.namespace}/${metadata.name}`;
  const ownerOf = ({ metadata }: Resource): string => `${metadata.namespace}/${metadata.labels?.[CLUSTER_NAME]}`;
  const owned = new Map(clusters.map((cluster): [string, Kinds[K][]] => [keyOf(cluster), []]));
  const keep = (item: Kinds[K]): Kinds[K] | undefined => (owned.has(ownerOf(item)) ? trim(item) : undefined);
  for (const selectors of selectorsFor(clusters)) {
    for (const item of await kube.list(kind, selectors, keep)) owned.get(ownerOf(item))?.push(item);
  }
  return (cluster) => owned.get(keyOf(cluster)) ?? [];
}

function selectorsFor(clusters: Cluster[]): Selectors[] {
  const names = [...new Set(clusters.map(({ metadata }) => metadata.name))].filter((name) => LABEL_VALUE.test(name));
  if (names.length > MAX_SELECTORS * MAX_NAMES_IN_SELECTOR) return [{}];
  return Array.from({ length: Math.ceil(names.length / MAX_NAMES_IN_SELECTOR) }, () => ({
    labelSelector: `${CLUSTER_NAME} in (${names.splice(0, MAX_NAMES_IN_SELECTOR).join()})`,
  }));
}

function trimMachineSet({ metadata, spec, status }: Kinds['machinesets']): Kinds['machinesets'] {
  return { metadata, spec: { template: rolloutFieldsOf(spec?.template) }, status };
}

function trimMachine({ metadata, spec, status }: Machine): Machine {
  const conditions = status?.conditions?.filter(({ type }) => MACHINE_CONDITIONS.includes(type));
  return { metadata, spec: { version: spec?.version }, status: { nodeRef: status?.nodeRef, conditions } };
}
