// The Kubernetes verbs that Dogwatch uses, within one namespace or across all of them.
import { setMaxListeners } from 'node:events';
import pRetry from 'p-retry';
import { truncate } from '../../rule/limits.js';
import { CoreBusy } from '../core.js';
import type { Reply, Request, Send } from './connection.js';

/** Only a list can cover all namespaces. */
export const ALL_NAMESPACES = '*';

const PAGE_SIZE = 500;
const MAX_RETRY_AFTER_MS = 60_000;

export interface Resource {
  metadata: {
    name: string;
    namespace: string;
    uid: string;
    resourceVersion: string;
    generation: number;
    creationTimestamp: string;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: { uid: string }[];
    managedFields?: unknown;
  };
}

export interface Selectors {
  labelSelector?: string;
  fieldSelector?: string;
}

interface Page<T> {
  items: T[];
  metadata: { continue?: string };
}

interface Status {
  message?: string;
  reason?: string;
  details?: { name?: string; causes?: { field?: string; message?: string }[] };
}

/** An error response from the API server. */
export class KubeError extends Error {
  constructor(
    readonly code: number,
    readonly status: Status,
  ) {
    super(truncate(`The management cluster answered HTTP ${code}${status.message ? `: ${status.message}` : '.'}`));
  }
}

/** Repeats a read and its conditional write when another writer changes the object in between. */
export function retryOnConflict<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
  const shouldRetry = (error: Error): boolean => error instanceof KubeError && error.code === 409;
  return pRetry(work, { retries: 8, minTimeout: 10, randomize: true, shouldRetry, signal });
}

/** Lives for one call to the core, and carries that call's signal. `Kinds` maps each resource's name to its type. */
export class KubeClient<Kinds extends Record<keyof Kinds, Resource>> {
  constructor(
    private readonly send: Send,
    private readonly apiVersions: Record<keyof Kinds, string>,
    readonly namespace: string,
    readonly signal: AbortSignal,
  ) {
    // Every request in flight listens to the signal, and Node warns of a leak when there are more than ten listeners.
    setMaxListeners(0, signal);
  }

  /** The same client, for another namespace. */
  in(namespace: string): KubeClient<Kinds> {
    return new KubeClient(this.send, this.apiVersions, namespace, this.signal);
  }

  /** Null for an absent object. */
  get<K extends keyof Kinds>(kind: K, name: string): Promise<Kinds[K] | null> {
    return this.require(kind, name).catch((error: unknown) => nullIfNotFound(error, name));
  }

  require<K extends keyof Kinds>(kind: K, name: string): Promise<Kinds[K]> {
    return this.call('GET', this.path(kind, name));
  }

  /**
   * Throws unless it has read every page, so an expired continue token fails the list. `keep` is applied page by page,
   * and returns what is needed of an object, or undefined to drop the object.
   */
  async list<K extends keyof Kinds>(
    kind: K,
    { labelSelector, fieldSelector }: Selectors,
    keep: (item: Kinds[K]) => Kinds[K] | undefined = (item) => item,
  ): Promise<Kinds[K][]> {
    const all: Kinds[K][] = [];
    const selectors = { ...(labelSelector && { labelSelector }), ...(fieldSelector && { fieldSelector }) };
    const query = new URLSearchParams({ ...selectors, limit: String(PAGE_SIZE) });
    for (;;) {
      const { items, metadata } = await this.call<Page<Kinds[K]>>('GET', `${this.path(kind)}?${query.toString()}`);
      all.push(...items.flatMap((item) => keep(withoutBookkeeping(item)) ?? []));
      if (!metadata.continue) return all;
      query.set('continue', metadata.continue);
    }
  }

  async create(kind: keyof Kinds, body: object, { dryRun = false } = {}): Promise<void> {
    await this.call('POST', `${this.path(kind)}?fieldValidation=Strict${dryRun ? '&dryRun=All' : ''}`, body);
  }

  async put(kind: keyof Kinds, name: string, body: object): Promise<void> {
    await this.call('PUT', this.path(kind, name), body);
  }

  /** A merge patch, which fails with 409 if the object has changed since it was read. */
  patch<K extends keyof Kinds>(
    kind: K,
    { metadata: { name, resourceVersion } }: Kinds[K],
    { annotations, spec }: { annotations: Record<string, string | null>; spec?: object },
  ): Promise<Kinds[K]> {
    return this.call('PATCH', this.path(kind, name), { metadata: { resourceVersion, annotations }, spec });
  }

  /** Fails with 409 if the object has changed since it was read. */
  async delete(kind: keyof Kinds, { metadata: { name, uid, resourceVersion } }: Resource): Promise<void> {
    const body = { preconditions: { uid, resourceVersion } };
    await this.call('DELETE', this.path(kind, name), body).catch((error: unknown) => nullIfNotFound(error, name));
  }

  async call<T>(method: Request['method'], path: string, body?: object): Promise<T> {
    const reply = await this.send({ method, path, body, signal: this.signal });
    const json = parseObject(reply);
    if (reply.status < 300) {
      if ('kind' in json) return json as T;
      throw new Error(`The management cluster answered HTTP ${reply.status} with no Kubernetes object.`);
    }
    const error = new KubeError(reply.status, json);
    throw reply.retryAfter > 0 ? new CoreBusy(error.message, Math.min(reply.retryAfter, MAX_RETRY_AFTER_MS)) : error;
  }

  private path(kind: keyof Kinds, name?: string): string {
    const version = this.apiVersions[kind];
    const api = `/${version.includes('/') ? 'apis' : 'api'}/${version}`;
    const scope = this.namespace === ALL_NAMESPACES ? '' : `/namespaces/${encodeURIComponent(this.namespace)}`;
    return `${api}${scope}/${String(kind)}${name ? `/${encodeURIComponent(name)}` : ''}`;
  }
}

/** True only if the API server's 404 names this object. A proxy's 404 must not be mistaken for a deletion. */
export function isNotFound(error: unknown, name: string): error is KubeError {
  return error instanceof KubeError && error.code === 404 && error.status.details?.name === name;
}

/** True only for the API server's own 403, and not for a proxy's. */
export function isForbidden(error: unknown): error is KubeError {
  return error instanceof KubeError && error.code === 403 && error.status.reason === 'Forbidden';
}

export function nullIfForbidden(error: unknown): null {
  if (isForbidden(error)) return null;
  throw error;
}

/** These two fields are often most of an object's size. */
function withoutBookkeeping<T extends Resource>(item: T): T {
  const { metadata } = item;
  metadata.managedFields = undefined;
  delete metadata.annotations?.['kubectl.kubernetes.io/last-applied-configuration'];
  return item;
}

function nullIfNotFound(error: unknown, name: string): null {
  if (isNotFound(error, name)) return null;
  throw error;
}

/** Returns an empty object if the text is not JSON. The parser's error would quote the text, which may be a Secret. */
function parseObject({ text }: Reply): object {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    return {};
  }
}
