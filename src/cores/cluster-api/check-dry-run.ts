// Asks the management cluster whether it would accept a new Cluster. That also shows that Cluster API's webhooks answer.
import { randomUUID } from 'node:crypto';
import type { Job } from '../core.js';
import { KubeError } from '../kubernetes/client.js';
import type { ClusterApiConfig } from './config.js';
import { newCluster } from './manifest.js';
import type { Kube } from './objects.js';

/** Stands in for the version that each request names, if the config has none. */
const ANY_VERSION = 'v1.34.0';
const VARIABLES = 'spec.topology.variables';

/** Throws if no request could be accepted. Returns a sentence for what only a request can supply. */
export async function checkDryRun(kube: Kube, config: ClusterApiConfig): Promise<string[]> {
  const refusal = await dryRun(kube, config);
  if (!refusal) return [];
  const causes = refusal.status.details?.causes ?? [];
  const fields = causes.map(({ field = '' }) => field);
  const isUpToRequest = (field: string): boolean =>
    field.startsWith(VARIABLES) || (field === 'spec.topology.version' && !config.version);
  if (fields.length === 0 || !fields.every(isUpToRequest)) throw failure(refusal);
  if (!fields.some((field) => field.startsWith(VARIABLES))) return [];

  // Missing variables are refused before the feature gate is looked at. A class that does not exist requires none.
  const next = await dryRun(kube, { ...config, clusterClass: `absent-${randomUUID()}` });
  if (next && isTopologyOff(next)) throw failure(next);
  const names = causes.map(({ message = '' }) => /variable "(.+?)"/.exec(message)?.[1] ?? message).sort();
  return [`The dry run ended at variables that each request must have in "parameters": ${names.join(', ')}.`];
}

/** Returns the server's refusal, if there is one. */
async function dryRun(kube: Kube, config: ClusterApiConfig): Promise<KubeError | undefined> {
  const id = randomUUID();
  const job: Job = {
    cluster: { id, tenant: id, name: 'dogwatch-check' },
    kind: 'provision',
    token: id,
    attempt: 1,
    version: config.version ?? ANY_VERSION,
    parameters: {},
    groups: { workers: 1 },
    // Every worker class takes an autoscaled group, but a class with autoscaler annotations takes no other.
    autoscaled: { workers: { min: 1, max: 1 } },
    spec: { groups: {} },
  };
  try {
    await kube.create('clusters', newCluster(job, config), { dryRun: true });
    return undefined;
  } catch (error) {
    if (error instanceof KubeError) return error;
    throw error;
  }
}

function isTopologyOff({ message }: KubeError): boolean {
  return message.includes('ClusterTopology feature');
}

function failure(refusal: KubeError): Error {
  const problem = `A dry run of creating a Cluster failed. ${refusal.message.replace(/\.?$/, '.')}`;
  if (isTopologyOff(refusal)) return new Error(`${problem} Run Cluster API with CLUSTER_TOPOLOGY=true.`);
  const isUnanswered = refusal.message.includes('failed calling webhook');
  return new Error(isUnanswered ? `${problem} Check that the manager behind that webhook runs.` : problem);
}
