// The Kubernetes verbs that Dogwatch uses, within one namespace.
import { setMaxListeners } from 'node:events';
import pRetry from 'p-retry';
import { clip } from '../../rule/limits.js';
import { CoreBusy } from '../core.js';
import type { Reply, Request, Send } from './connection.js';
import type { Cluster, ClusterClass, Machine, MachineDeployment, Resource } from '../cluster-api/objects.js';

const PAGE = 500;
const LONGEST_WAIT = 60_000;

interface Kinds {
  clusters: Cluster;
  clusterclasses: ClusterClass;
  machinedeployments: MachineDeployment;
  machines: Machine;
  leases: Resource;
  secrets: Resource & { data?: Record<string, string> };
}
export type Kind = keyof Kinds;

export const CLUSTER_API = 'cluster.x-k8s.io/v1beta2';

export function apiVersionOf(kind: Kind): string {
  if (kind === 'secrets') return 'v1';
  return kind === 'leases' ? 'coordination.k8s.io/v1' : CLUSTER_API;
}

interface Status {
  message?: string;
  reason?: string;
  details?: { name?: string };
}

/** The API server's answer to a call that it did not carry out. */
export class KubeError extends Error {
  constructor(
    readonly code: number,
    readonly status: Status,
  ) {
    super(clip(`The management cluster answered HTTP ${code}${status.message ? `: ${status.message}` : '.'}`));
  }
}

/** Repeats a read and its conditional write while others get in between. */
export function untilUncontested<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
  const shouldRetry = (error: Error): boolean => error instanceof KubeError && error.code === 409;
  return pRetry(work, { retries: 8, minTimeout: 10, randomize: true, shouldRetry, signal });
}

/** Lives for one call to the core, whose signal it carries. */
export class Kube {
  constructor(
    private readonly send: Send,
    readonly namespace: string,
    readonly signal: AbortSignal,
  ) {
    // Each request under way listens to it, and past ten Node prints a warning of a leak.
    setMaxListeners(0, signal);
  }

  /** Null for an absent object. */
  get<K extends Kind>(kind: K, name: string): Promise<Kinds[K] | null> {
    return this.require(kind, name).catch((error: unknown) => absent(error, name));
  }

  require<K extends Kind>(kind: K, name: string): Promise<Kinds[K]> {
    return this.call('GET', this.path(kind, name));
  }

  async list<K extends Kind>(kind: K, labelSelector: string): Promise<Kinds[K][]> {
    const all: Kinds[K][] = [];
    const query = new URLSearchParams({ labelSelector, limit: String(PAGE) });
    for (;;) {
      const path = `${this.path(kind)}?${query.toString()}`;
      const { items, metadata } = await this.call<{ items: Kinds[K][]; metadata: { continue?: string } }>('GET', path);
      all.push(...items);
      if (!metadata.continue) return all;
      query.set('continue', metadata.continue);
    }
  }

  async create(kind: Kind, body: object): Promise<void> {
    await this.call('POST', `${this.path(kind)}?fieldValidation=Strict`, body);
  }

  async put(kind: Kind, name: string, body: object): Promise<void> {
    await this.call('PUT', this.path(kind, name), body);
  }

  /** A merge patch, which fails with 409 if the object has changed since it was read. */
  patch<K extends Kind>(
    kind: K,
    { metadata: { name, resourceVersion } }: Kinds[K],
    { annotations, spec }: { annotations: Record<string, string | null>; spec?: object },
  ): Promise<Kinds[K]> {
    return this.call('PATCH', this.path(kind, name), { metadata: { resourceVersion, annotations }, spec });
  }

  /** Fails with 409 if the object has changed since it was read. */
  async delete(kind: Kind, { metadata: { name, uid, resourceVersion } }: Resource): Promise<void> {
    const body = { preconditions: { uid, resourceVersion } };
    await this.call('DELETE', this.path(kind, name), body).catch((error: unknown) => absent(error, name));
  }

  async call<T>(method: Request['method'], path: string, body?: object): Promise<T> {
    const reply = await this.send({ method, path, body, signal: this.signal });
    const json = objectIn(reply);
    if (reply.status < 300) {
      if ('kind' in json) return json as T;
      throw new Error(`The management cluster answered HTTP ${reply.status} with no Kubernetes object.`);
    }
    const error = new KubeError(reply.status, json);
    throw reply.retryAfter > 0 ? new CoreBusy(error.message, Math.min(reply.retryAfter, LONGEST_WAIT)) : error;
  }

  private path(kind: Kind, name?: string): string {
    const api = `/${kind === 'secrets' ? 'api' : 'apis'}/${apiVersionOf(kind)}`;
    return `${api}/namespaces/${this.namespace}/${kind}${name ? `/${encodeURIComponent(name)}` : ''}`;
  }
}

/** Only when the server says so of this very object. A proxy's 404 must not pass for a deletion. */
export function saysAbsent(error: unknown, name: string): error is KubeError {
  return error instanceof KubeError && error.code === 404 && error.status.details?.name === name;
}

function absent(error: unknown, name: string): null {
  if (saysAbsent(error, name)) return null;
  throw error;
}

/** Empty for anything else. The parser's own error would quote the text, which may be a Secret. */
function objectIn({ text }: Reply): object {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    return {};
  }
}
