// Which Cluster an id means. A Cluster that Dogwatch created has the id in its label, and any other is NAMESPACE/NAME.
import { DNS_LABEL } from '../../rule/limits.js';
import { AmbiguousId, type ClusterRef, CoreDenied, type ListItem } from '../core.js';
import { ALL_NAMESPACES } from '../kubernetes/client.js';
import { LABEL_VALUE, OBJECT_NAME } from '../kubernetes/syntax.js';
import { explainDenial } from './access.js';
import { type ClusterApiConfig, namespacesOf } from './config.js';
import { type Cluster, CLUSTER_ID, type Kube, NAME, objectName, TENANT } from './objects.js';

type Identity = Omit<ListItem, 'facts'>;

/** Null for an id that is not NAMESPACE/NAME. */
export function pathOf(id: string): { namespace: string; name: string } | null {
  const [namespace = '', name = '', ...rest] = id.split('/');
  return DNS_LABEL.test(namespace) && OBJECT_NAME.test(name) && rest.length === 0 ? { namespace, name } : null;
}

export function identityOf(cluster: Cluster, config: ClusterApiConfig): Identity {
  const { namespace, name, labels } = cluster.metadata;
  const tenant = config.tenantLabel ? labels?.[config.tenantLabel] : namespace;
  return createdAs(cluster, config.namespace) ?? { id: `${namespace}/${name}`, name, tenant };
}

/** A copy of a Cluster that Dogwatch created has the same label, but another name or namespace. */
function createdAs({ metadata }: Cluster, home: string): ClusterRef | null {
  const [id, tenant, name] = [
    metadata.labels?.[CLUSTER_ID],
    metadata.annotations?.[TENANT],
    metadata.annotations?.[NAME],
  ];
  if (!id || !tenant || !name || metadata.namespace !== home) return null;
  return metadata.name === objectName({ tenant, name }) ? { id, tenant, name } : null;
}

/** Throws for a namespace that the config has dropped, because such a cluster is out of reach and not absent. */
export function namespaceOf({ id }: ClusterRef, config: ClusterApiConfig): string {
  const namespace = pathOf(id)?.namespace;
  if (!namespace || isListed(namespace, config)) return namespace ?? config.namespace;
  throw new CoreDenied(
    `The namespace "${namespace}" is not among this core's namespaces. Add it, or forget the cluster.`,
  );
}

/** `kube` is a client for the cluster's namespace. The label selector plays no part, so it hides no known cluster. */
export async function findCluster(kube: Kube, ref: ClusterRef): Promise<Cluster | null> {
  const path = pathOf(ref.id);
  if (path) return kube.get('clusters', path.name);
  const named = await kube.get('clusters', objectName(ref));
  // A cluster that was forgotten and adopted again may have another tenant and name.
  return named?.metadata.labels?.[CLUSTER_ID] === ref.id ? named : findCreated(kube, ref.id);
}

async function findCreated(kube: Kube, id: string): Promise<Cluster | null> {
  if (!id || !LABEL_VALUE.test(id)) return null;
  const labeled = await kube.list('clusters', { labelSelector: `${CLUSTER_ID}=${id}` });
  return labeled.find((cluster) => createdAs(cluster, kube.namespace)) ?? null;
}

/** The Clusters in the client's namespace that match the label selector, and those that Dogwatch created there. */
export async function selectClusters(kube: Kube, config: ClusterApiConfig, name?: string): Promise<Cluster[]> {
  const { labelSelector, namespace: home } = config;
  const fieldSelector = name && `metadata.name=${name}`;
  const selected = await kube.list('clusters', { labelSelector, fieldSelector });
  if (!labelSelector || ![home, ALL_NAMESPACES].includes(kube.namespace)) return selected;
  const labeled = await kube.in(home).list('clusters', { labelSelector: CLUSTER_ID, fieldSelector });
  const all = [...selected, ...labeled.filter((cluster) => createdAs(cluster, home))];
  return [...new Map(all.map((cluster) => [cluster.metadata.uid, cluster])).values()];
}

/** Turns NAME, NAMESPACE/NAME or the id that Dogwatch gave into the id under which the cluster is listed. */
export async function identify(kube: Kube, text: string, config: ClusterApiConfig): Promise<string | null> {
  if (isListed(config.namespace, config)) {
    const scope = config.namespaces === ALL_NAMESPACES ? ALL_NAMESPACES : config.namespace;
    if (await findCreated(kube.in(config.namespace), text).catch(explainDenial(scope, config))) return text;
  }
  const path = pathOf(text);
  if (path ? !isListed(path.namespace, config) : !OBJECT_NAME.test(text)) return null;
  const namespaces = path ? [path.namespace] : namespacesOf(config);
  const lists = namespaces.map((namespace) =>
    selectClusters(kube.in(namespace), config, path?.name ?? text).catch(explainDenial(namespace, config)),
  );
  const [found, ...others] = (await Promise.all(lists)).flat();
  if (found && others.length > 0) {
    const paths = [found, ...others].map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
    throw new AmbiguousId(`Several namespaces have a Cluster "${text}". Name one of them: ${paths.sort().join(', ')}.`);
  }
  return found ? identityOf(found, config).id : null;
}

function isListed(namespace: string, config: ClusterApiConfig): boolean {
  return namespacesOf(config).some((listed) => listed === namespace || listed === ALL_NAMESPACES);
}
