// What one scenario works with: a cluster on a core of its own, and time in minutes since the scenario began.
import { randomUUID } from 'node:crypto';
import { ServiceError, type WorkflowHandle } from '@temporalio/client';
import pRetry from 'p-retry';
import { expect, vi } from 'vitest';
import type { ClusterRecord } from '../../src/rule/cluster.js';
import { DEFAULT_TIMEOUTS, type Timeouts } from '../../src/rule/deadlines.js';
import type { Feature, Sizes } from '../../src/rule/facts.js';
import type { Operation } from '../../src/rule/operation.js';
import { newCluster, openOperation, type Order, startingSizes } from '../../src/rule/orders.js';
import type { Following } from '../../src/rule/policy.js';
import { boundsOf } from '../../src/rule/shape.js';
import { MINUTE } from '../../src/rule/time.js';
import { followUpdate, statusQuery, submitUpdate } from '../../src/workflows/definitions/messages.js';
import {
  clusterWorkflowId,
  DEFAULT_TENANT,
  operationWorkflowId,
  TASK_QUEUE,
} from '../../src/workflows/definitions/names.js';
import {
  emptyCluster,
  type OperationState,
  type SubmitRequest,
  VERSION,
} from '../../src/workflows/definitions/payloads.js';
import { planFor, provisionOrder, running, runningGroups, scaleOrder, upgradeOrder } from '../support/orders.js';
import { ScriptedCluster } from '../support/scripted-cluster.js';
import type { TestEnvironment } from './environment.js';

/** A scenario that lets no time pass can run on a server that has stopped skipping time, which saves a restart. */
export type Scenario = (
  name: string,
  play: (context: ScenarioContext) => Promise<void>,
  options?: { timePasses: boolean },
) => void;

/** In minutes. No poll may fall on a deadline, because the test server would never free the canceled activity's lock. */
const POLL = 3.1;

interface Setup {
  /** The minute of submission, if not now. */
  submitted?: number;
  poll?: number;
  autoResync?: boolean;
  /** In minutes. */
  stableFor?: number;
  maxMessageDelay?: number;
  state?: Partial<OperationState>;
}

interface ClusterSetup {
  autoResync?: boolean;
  autoscaled?: boolean;
  /** The core has `concurrent-groups`. */
  concurrent?: boolean;
  features?: Feature[];
  /** The workflow gets the input that 0.1 gave it. */
  v1?: boolean;
}

export async function refused(submission: Promise<unknown>, refusal: object) {
  await expect(submission).rejects.toMatchObject({ cause: { type: 'Refused', details: [refusal] } });
}

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 15_000, interval: 50 });

/** The time-skipping server may never answer a query that meets a run as it continues as new. */
function statusOf<T>(handle: WorkflowHandle) {
  const query = () => handle.client.withDeadline(Date.now() + 4000, () => handle.query<T>(statusQuery.name));
  return pRetry(query, { retries: 5, minTimeout: 0, shouldRetry: (error) => error instanceof ServiceError });
}

export class ScenarioContext {
  readonly core = new ScriptedCluster({ hangs: true });
  readonly name = `c-${randomUUID()}`;
  private readonly handles: WorkflowHandle[] = [];

  constructor(
    readonly environment: TestEnvironment,
    private readonly origin: number,
  ) {
    environment.cores.set(this.name, this.core);
  }

  /** Rounded, since the dev server's minute is short. */
  minuteOf = (time: string) => Math.round(((Date.parse(time) - this.origin) / this.environment.minute) * 100) / 100;
  now = async () => ((await this.environment.now()) - this.origin) / this.environment.minute;
  at = (minute: number) => this.environment.advanceTo(this.timeOf(minute));
  wait = async (minutes: number) => this.at((await this.now()) + minutes);
  nextPoll = () => this.wait(POLL + 0.1);

  provision = (setup?: Setup) => this.start(newCluster(provisionOrder(3, this.name), 0), provisionOrder(3), setup);
  scale = (from: number, to: number, setup?: Setup) => this.start(this.existing(from), scaleOrder(to), setup);
  upgrade = (workers: number, version = 'v1.35.0', setup?: Setup) => {
    this.core.reports = ['desired', 'version', 'upToDate'];
    return this.start(this.existing(workers), upgradeOrder(version), setup);
  };
  delete = (setup?: Setup) => this.start(this.existing(3), { kind: 'delete' }, setup);

  /** Starts the cluster workflow of an idle cluster of this size, or with groups of these sizes. */
  cluster = async (
    workers: number | Sizes,
    { autoResync, autoscaled, concurrent, features: more = [], v1 }: ClusterSetup = {},
  ) => {
    const record = this.existing(workers);
    if (autoscaled) record.groups = record.groups.map((group) => ({ ...group, autoscaled }));
    const empty = emptyCluster(DEFAULT_TENANT, this.name);
    const input = v1
      ? { ...empty, version: undefined, child: null, record: { ...record, operations: undefined } }
      : { ...empty, record, spec: { ...empty.spec, bounds: boundsOf(record.groups) } };
    const handle = await this.environment.client.workflow.start('cluster', {
      workflowId: clusterWorkflowId(DEFAULT_TENANT, this.name),
      taskQueue: TASK_QUEUE,
      args: [input],
    });
    this.handles.push(handle);
    const features = { [this.name]: concurrent ? ['concurrent-groups' as const, ...more] : more };
    const policy = { timeouts: { [this.name]: this.timeouts() }, features, pacing: this.pacing(POLL, autoResync) };
    const send = async (fields: Pick<SubmitRequest, 'order'> & Partial<SubmitRequest>) => {
      const at = await this.environment.now();
      const request = { version: VERSION, id: randomUUID(), at, expiresAt: at + MINUTE, policy, ...fields } as const;
      const receipt: any = await handle.executeUpdate(submitUpdate, { args: [request] });
      const id = receipt.existing ?? receipt.opened.id;
      return this.follow({ id, workflowId: operationWorkflowId(DEFAULT_TENANT, id) });
    };
    const read = () => statusOf<ClusterRecord>(handle);
    return {
      id: record.id,
      handle,
      read,
      send,
      /** Resolves with the worst unfinished operation afterwards, or null. */
      follow: async (following: Following) => {
        Object.assign(policy, { following: { [this.name]: following } });
        await handle.executeUpdate(followUpdate, { args: [{ policy }] });
        const { operation } = await read();
        return (operation && this.follow(operation)) as Supervised;
      },
      shows: (expected: object) => eventually(async () => expect(await read()).toMatchObject(expected)),
      /** `unfinished` are the operations that the cluster would ask its sender to read first. */
      submit: async (order: Order, ...unfinished: Supervised[]) => {
        const [seen, ...alsoSeen] = await Promise.all(unfinished.map((operation) => operation?.read()));
        return send({ order, seen, alsoSeen });
      },
    };
  };

  async end() {
    await this.environment.settle();
    // Most have closed by themselves, and then this fails.
    await Promise.allSettled(this.handles.map((handle) => handle.terminate()));
  }

  /** Starts an operation's workflow with no cluster workflow above it. */
  private async start(
    record: ClusterRecord,
    order: Order,
    { submitted = 0, poll = POLL, autoResync, stableFor = 0, maxMessageDelay = 5, state }: Setup = {},
  ) {
    const id = randomUUID();
    const workflowId = operationWorkflowId(DEFAULT_TENANT, id);
    const submission = { id, workflowId, at: this.timeOf(submitted), tenant: DEFAULT_TENANT };
    const { operation, phases } = openOperation(record, planFor(record, order), submission, this.timeouts());
    const input: OperationState = {
      version: VERSION,
      operation,
      phases,
      from: startingSizes(record, operation.target),
      cluster: { id: record.id, tenant: DEFAULT_TENANT, name: this.name, core: this.name },
      spec: { version: null, parameters: {}, bounds: boundsOf(record.groups) },
      pacing: {
        ...this.pacing(poll, autoResync),
        stableFor: stableFor * this.environment.minute,
        maxMessageDelay: maxMessageDelay * this.environment.minute,
      },
      inherited: [],
      ...state,
    };
    await this.environment.client.workflow.start(order.kind, { workflowId, taskQueue: TASK_QUEUE, args: [input] });
    return this.follow(operation);
  }

  follow({ id, workflowId }: Pick<Operation, 'id' | 'workflowId'>) {
    const handle = this.environment.client.workflow.getHandle(workflowId);
    this.handles.push(handle);
    return new Supervised(this, id, handle);
  }

  private existing(workers: number | Sizes): ClusterRecord {
    const record = typeof workers === 'number' ? running(workers, this.name) : runningGroups(workers, this.name);
    const groups = record.groups.map((group) => [group.name, { ready: group.workers, total: group.workers }]);
    this.core.facts = { ready: true, groups: Object.fromEntries(groups) };
    return { ...record, core: this.name };
  }

  private timeOf(minute: number) {
    return this.origin + minute * this.environment.minute;
  }

  private pacing(poll: number, autoResync = false) {
    const { minute } = this.environment;
    const observations = autoResync ? { min: minute, max: 30 * minute } : undefined;
    return { pollInterval: poll * minute, watchWindow: 0, stopTimeout: 5 * minute, autoResync: observations };
  }

  private timeouts(): Timeouts {
    const hasten = (key, value) =>
      typeof value === 'number' && key !== 'freeWorkers' ? (value / MINUTE) * this.environment.minute : value;
    return JSON.parse(JSON.stringify(DEFAULT_TIMEOUTS), hasten);
  }
}

/** An operation, seen from outside. */
export class Supervised {
  constructor(
    private readonly context: ScenarioContext,
    readonly id: string,
    readonly handle: WorkflowHandle,
  ) {}

  token = (attempt: number) => `${this.id}-${attempt}`;
  read = () => statusOf<Operation>(this.handle);
  retry = (...payload: unknown[]) => this.handle.signal('retry', ...payload);
  cancel = (...payload: unknown[]) => this.handle.signal('cancel', ...payload);
  story = async () => (await this.read()).events.map(({ status, cause }) => `${status} (${cause})`);
  deadlines = async () => Object.values((await this.read()).deadlines).map(this.context.minuteOf);

  shows = (expected: object) =>
    eventually(async () => {
      const operation = await this.read();
      expect(operation).toMatchObject(expected);
      return operation;
    });

  started = (attempt = 1) => eventually(() => expect(this.context.core.log).toContain(`start ${this.token(attempt)}`));

  /** Has the core fail the first attempt. */
  async failed() {
    await this.started();
    this.context.core.fail();
    await this.context.nextPoll();
    await this.shows({ status: 'failed' });
  }

  /** Reads the status on both sides of a deadline. */
  async changesAt(minute: number, from: string, to: string) {
    const { skipsTime } = this.context.environment;
    await this.context.at(minute - (skipsTime ? 0.1 : 2));
    const { status } = await this.read();
    // In real time, a loaded machine may answer only after the deadline. Then either status is right.
    const late = !skipsTime && (await this.context.now()) >= minute;
    expect(late ? [from, to] : [from]).toContain(status);
    await this.context.at(minute);
    const { events } = await this.shows({ status: to });
    expect(events.at(-1).cause).toBe('timer');
    expect(this.context.minuteOf(events.at(-1).at)).toBeCloseTo(minute, 1);
  }
}
