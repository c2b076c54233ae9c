import delay from 'delay';
import { nanoid } from 'nanoid';
import { clockRuns, isFinal } from '../rule/status.js';
import { DogwatchError } from './error.js';
import type {
  CallOptions,
  ClientOptions,
  LogOptions,
  RemoveGroupOptions,
  WatchOptions,
  WriteOptions,
} from './options.js';
import { type Call, Transport } from './transport.js';
import type * as api from './types.js';

/** The last state that you have seen of an operation, or its id. Given an id, the client reads the operation first. */
export type OperationOrId = api.Operation | string;

const STOP_POLL_INTERVAL_MS = 1000;

const RETRY_OUTCOMES = ['resynced', 'restarted', 'retry-refused', 'canceled', 'superseded'] as const;

export interface RetryOutcome {
  /** `canceled` and `superseded` mean that the operation was ended before the retry had an outcome. */
  outcome: (typeof RETRY_OUTCOMES)[number];
  operation: api.Operation;
}

/** A client of the HTTP API. Every method rejects with a `DogwatchError`, unless its signal aborts it. */
export class Dogwatch {
  private readonly transport: Transport;

  constructor(private readonly options: ClientOptions) {
    this.transport = new Transport(options);
  }

  /** A client with the same options, whose requests are for this tenant. Undefined names no tenant. */
  forTenant(tenant: string | undefined): Dogwatch {
    return new Dogwatch({ ...this.options, tenant });
  }

  /** A client with the same options, whose writes name this end user. Undefined names nobody. */
  forActor(actor: string | undefined): Dogwatch {
    return new Dogwatch({ ...this.options, actor });
  }

  create(request: api.CreateRequest, options?: WriteOptions): Promise<api.Operation> {
    return this.submit({ method: 'POST', path: ['clusters'], body: request }, options);
  }

  scale(name: string, request: api.ScaleRequest, options?: WriteOptions): Promise<api.Operation> {
    return this.submit({ method: 'POST', path: ['clusters', name, 'scale'], body: request }, options);
  }

  /** Adds the group, or changes it and keeps the fields that are left out. The operation is a scale. */
  setGroup(name: string, group: string, request: api.GroupRequest, options?: WriteOptions): Promise<api.Operation> {
    return this.submit({ method: 'PUT', path: ['clusters', name, 'groups', group], body: request }, options);
  }

  /** Removes the group with all of its nodes. The operation is a scale to 0. */
  removeGroup(name: string, group: string, { supersede, ...options }: RemoveGroupOptions = {}): Promise<api.Operation> {
    return this.submit({ method: 'DELETE', path: ['clusters', name, 'groups', group], query: { supersede } }, options);
  }

  upgrade(name: string, request: api.UpgradeRequest, options?: WriteOptions): Promise<api.Operation> {
    return this.submit({ method: 'POST', path: ['clusters', name, 'upgrade'], body: request }, options);
  }

  delete(name: string, options?: WriteOptions): Promise<api.Operation> {
    return this.submit({ method: 'DELETE', path: ['clusters', name] }, options);
  }

  /** Makes a record of a cluster that exists at a core, and starts nothing. It is for staff operators. */
  async adopt(name: string, request: api.AdoptRequest, options?: CallOptions): Promise<api.Cluster> {
    try {
      return await this.transport.send({
        ...options,
        method: 'POST',
        path: ['clusters', name, 'adopt'],
        body: request,
      });
    } catch (error) {
      if (!refusedOnResend(error, 409)) throw error;
      const now = await this.cluster(name, options).catch(() => options?.signal?.throwIfAborted());
      if (now?.externalId === request.externalId && now.core === (request.core ?? now.core)) return now;
      throw error;
    }
  }

  /** Drops the cluster's record and cancels its operations. It deletes nothing at the core. */
  async forget(name: string, options?: CallOptions): Promise<void> {
    try {
      await this.transport.send({ ...options, method: 'POST', path: ['clusters', name, 'forget'] });
    } catch (error) {
      if (!refusedOnResend(error, 404)) throw error;
    }
  }

  /** The request names the attempt to retry, so that a resend cannot restart the next attempt. */
  async retry(which: OperationOrId, options?: CallOptions): Promise<api.Operation> {
    const seen = await this.stateOf(which, options);
    const wasApplied = (now: api.Operation): boolean => outcomeSince(seen, now) !== undefined;
    return this.sendAction(seen.id, { action: 'retry', body: { attempt: seen.attempt }, wasApplied }, options);
  }

  cancel(which: OperationOrId, options?: CallOptions): Promise<api.Operation> {
    return this.sendAction(
      idOf(which),
      { action: 'cancel', wasApplied: ({ status }) => status === 'canceled' },
      options,
    );
  }

  cluster(name: string, options?: CallOptions): Promise<api.Cluster> {
    return this.transport.send({ ...options, path: ['clusters', name] });
  }

  /** Has Dogwatch read the core now. If the core cannot be read, the cluster's `health` is `unknown`. */
  refresh(name: string, options?: CallOptions): Promise<api.Cluster> {
    return this.transport.send({ ...options, method: 'POST', path: ['clusters', name, 'refresh'] });
  }

  clusters(query?: api.ClustersQuery, options?: CallOptions): Promise<api.ClusterPage> {
    return this.transport.send({ ...options, path: ['clusters'], query });
  }

  /** Yields the clusters of every page. */
  allClusters(query?: Omit<api.ClustersQuery, 'cursor'>, options?: CallOptions): AsyncGenerator<api.Cluster> {
    return itemsOf((cursor) => this.clusters({ limit: 100, ...query, cursor }, options));
  }

  counts(query?: api.CountsQuery, options?: CallOptions): Promise<api.Counts> {
    return this.transport.send({ ...options, path: ['counts'], query });
  }

  kubeconfig(name: string, options?: CallOptions): Promise<string> {
    return this.transport.send({ ...options, path: ['clusters', name, 'kubeconfig'], text: true });
  }

  operation(id: string, options?: CallOptions): Promise<api.Operation> {
    return this.transport.send({ ...options, path: ['operations', id] });
  }

  operations(query?: api.OperationsQuery, options?: CallOptions): Promise<api.OperationPage> {
    return this.transport.send({ ...options, path: ['operations'], query });
  }

  /** Yields the operations of every page. */
  allOperations(query?: Omit<api.OperationsQuery, 'cursor'>, options?: CallOptions): AsyncGenerator<api.Operation> {
    return itemsOf((cursor) => this.operations({ limit: 100, ...query, cursor }, options));
  }

  /** The end of an attempt's log, which is the current attempt's by default. It is for staff. */
  logs(which: OperationOrId, { attempt, signal }: LogOptions = {}): Promise<string> {
    return this.transport.send({ signal, path: ['operations', idOf(which), 'logs'], query: { attempt }, text: true });
  }

  /** What became of the operations of a period, by core and kind. It is for staff. */
  report(query?: api.ReportQuery, options?: CallOptions): Promise<api.Report> {
    return this.transport.send({ ...options, path: ['report'], query });
  }

  /** The ids of the operation's workflow in Temporal. It is for staff. */
  run(which: OperationOrId, options?: CallOptions): Promise<api.Run> {
    return this.transport.send({ ...options, path: ['operations', idOf(which), 'run'] });
  }

  deadlines(query?: api.DeadlinesQuery, options?: CallOptions): Promise<api.Deadlines> {
    return this.transport.send({ ...options, path: ['deadlines'], query });
  }

  session(options?: CallOptions): Promise<api.Session> {
    return this.transport.send({ ...options, path: ['session'] });
  }

  /** Says which ways to sign in are configured. It needs no token. */
  signIn(options?: CallOptions): Promise<api.SignIn> {
    return this.transport.send({ ...options, path: ['sign-in'], unversioned: true });
  }

  /** Resolves if Temporal and a Temporal worker answer. Otherwise it rejects at once, with the status 503. */
  async ready(options?: CallOptions): Promise<void> {
    await this.transport.send({ ...options, path: ['readyz'], unversioned: true, patience: 0 });
  }

  /** Says which cores cannot be listed. It is for staff. */
  sync(options?: CallOptions): Promise<api.Sync> {
    return this.transport.send({ ...options, path: ['sync'] });
  }

  /** Yields the given state, and then each newer one until the operation is final. A state may repeat. */
  async *watch(which: OperationOrId, { signal, onOutage }: WatchOptions = {}): AsyncGenerator<api.Operation> {
    let operation = await this.stateOf(which, { signal });
    yield operation;
    // After a failed request, `wait` is 0, so that the API answers at once and the caller learns that the outage is
    // over.
    const query = { after: 0, wait: 0 };
    const onResend = (error: DogwatchError): void => {
      query.wait = 0;
      onOutage?.(error);
    };
    while (!isFinal(operation.status)) {
      Object.assign(query, { after: operation.revision, wait: operation.stale ? 2 : 25 });
      const call = { path: ['operations', operation.id], query, signal, patience: Infinity, onResend };
      const next = await this.transport.send<api.Operation>(call);
      if (next.revision >= operation.revision) operation = next;
      yield operation;
    }
  }

  /** Resolves when the clock has stopped: in `succeeded`, `failed`, `error` or `canceled`, with no retry under way. */
  async wait(which: OperationOrId, options?: WatchOptions): Promise<api.Operation> {
    let operation = await this.stateOf(which, { signal: options?.signal });
    for await (operation of this.watch(operation, options)) if (isSettled(operation)) break;
    return operation;
  }

  /** Retries, and resolves when the retry's outcome is known. After a restart, the new attempt has only just begun. */
  async retryAndWait(which: OperationOrId, options?: WatchOptions): Promise<RetryOutcome> {
    const call = { signal: options?.signal };
    // Read the operation again. Otherwise the outcome of an earlier retry, which the given state does not show yet,
    // would be mistaken for the outcome of this retry.
    const now = await this.operation(idOf(which), call);
    const seen = typeof which === 'string' ? now : { ...now, attempt: which.attempt };
    for await (const operation of this.watch(await this.retry(seen, call), options)) {
      const outcome = outcomeSince(seen, operation);
      if (outcome) return { outcome, operation };
    }
    throw new DogwatchError('The operation ended before it accepted the retry.', { status: 409 });
  }

  /** Resolves when a canceled operation is no longer `stopping`. */
  async waitUntilStopped(which: OperationOrId, { signal, onOutage }: WatchOptions = {}): Promise<api.Operation> {
    let operation = await this.stateOf(which, { signal });
    // The API does not hold a long poll for an operation that is final.
    while (operation.stopping) {
      await delay(STOP_POLL_INTERVAL_MS, { signal });
      const call = { path: ['operations', operation.id], signal, patience: Infinity, onResend: onOutage };
      operation = await this.transport.send(call);
    }
    return operation;
  }

  private async stateOf(which: OperationOrId, options?: CallOptions): Promise<api.Operation> {
    return typeof which === 'string' ? this.operation(which, options) : which;
  }

  private submit(call: Call, { idempotencyKey = nanoid(), signal }: WriteOptions = {}): Promise<api.Operation> {
    return this.transport.send({ ...call, idempotencyKey, signal });
  }

  private async sendAction(
    id: string,
    { action, body, wasApplied }: { action: string; body?: object; wasApplied: (now: api.Operation) => boolean },
    options?: CallOptions,
  ): Promise<api.Operation> {
    try {
      return await this.transport.send({ ...options, method: 'POST', path: ['operations', id, action], body });
    } catch (error) {
      if (!refusedOnResend(error, 409)) throw error;
      const now = await this.operation(id, options);
      if (wasApplied(now)) return now;
      throw error;
    }
  }
}

async function* itemsOf<T>(
  read: (cursor: string) => Promise<{ items: T[]; nextCursor: string | null }>,
): AsyncGenerator<T> {
  for (let cursor: string | null = ''; cursor !== null;) {
    const page = await read(cursor);
    yield* page.items;
    cursor = page.nextCursor;
  }
}

/** A stale state may hide a retry that no Temporal worker has seen yet. */
export function isSettled({ status, retrying, stale }: api.Operation): boolean {
  return isFinal(status) || (!clockRuns(status) && !retrying && !stale);
}

/** A write whose response was lost may have been applied, and then its resend is refused. */
function refusedOnResend(error: unknown, status: number): boolean {
  return error instanceof DogwatchError && error.status === status && error.mayHaveApplied === true;
}

function idOf(which: OperationOrId): string {
  return typeof which === 'string' ? which : which.id;
}

function outcomeSince(seen: api.Operation, now: api.Operation): RetryOutcome['outcome'] | undefined {
  const known = seen.events.at(-1)?.sequence ?? 0;
  const causes = now.events.filter(({ sequence }) => sequence > known).map(({ cause }) => cause);
  return causes.find((cause): cause is RetryOutcome['outcome'] => RETRY_OUTCOMES.some((each) => each === cause));
}
