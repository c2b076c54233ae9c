// Counts the Clusters that the config selects. A list in a misspelled namespace succeeds, and is only empty.
import pLimit from 'p-limit';
import { ALL_NAMESPACES } from '../kubernetes/client.js';
import { type ClusterApiConfig, namespacesOf } from './config.js';
import { selectClusters } from './identity.js';
import type { Kube } from './objects.js';

const MAX_CONCURRENT_NAMESPACES = 4;

/** Returns sentences. The namespace in which the core creates clusters is expected to begin empty. */
export async function checkFleet(kube: Kube, config: ClusterApiConfig): Promise<string[]> {
  const home = config.clusterClass && !config.readOnly ? config.namespace : undefined;
  const namespaces = namespacesOf(config);
  if (namespaces.every((each) => each === home)) return [];
  const limit = pLimit(MAX_CONCURRENT_NAMESPACES);
  const lists = namespaces.map((each) => limit(async () => (await selectClusters(kube.in(each), config)).length));
  const counts = await Promise.all(lists).finally(() => limit.clearQueue());
  const total = counts.reduce((sum, count) => sum + count, 0);
  const selected = config.labelSelector ? ' under its labelSelector' : '';
  const found = `Dogwatch finds ${total} ${total === 1 ? 'Cluster' : 'Clusters'}${selected}.`;
  const empty = namespaces.filter((each, index) => counts[index] === 0 && each !== home && each !== ALL_NAMESPACES);
  if (empty.length === 0) return [found];
  return [found, `There is none in ${empty.map((each) => `"${each}"`).join(', ')}, so check the spelling.`];
}
