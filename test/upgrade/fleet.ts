// A fleet with clusters and operations in every state, on an HTTP core and on a command core. It is driven through the
// HTTP API and Temporal alone, so any version of Dogwatch can serve it.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import { expect, vi } from 'vitest';
import { accepted, type Api, eventually } from '../support/api.js';
import { continueAsNew } from '../support/continue-as-new.js';
import type { ScriptedCore } from '../support/scripted-core.js';

export const CORE_TYPES = ['http', 'command'];
const FIRST_STATUS = { provision: 'provisioning', scale: 'processing', delete: 'deleting' };
const KINDS = Object.keys(FIRST_STATUS);

const SPEED = 600;
const POLL_INTERVAL_MS = 2000;
const [NOW, NEVER] = ['1s', '30d'];
/** Timeouts with which an operation goes to this status and stays there. At speed 600, 80m are 8 s. */
const RESTING = {
  first: { slowing: NEVER, pending: NEVER, error: NEVER },
  slowing: { slowing: NOW, pending: NEVER, error: NEVER },
  pending: { slowing: NOW, pending: NOW, error: NEVER },
  error: { slowing: NOW, pending: NOW, error: '80m' },
};
const PHASES = ['slowing', 'pending', 'error'];

/** On the core "command-scale-pending", a scale rests in pending. On "http" and "command", no deadline passes. */
export function fleetConfig(url: string) {
  const program = (role: string) => ['sh', join(import.meta.dirname, 'program.sh'), role, url];
  const types = {
    http: { type: 'http', url },
    command: { type: 'command', start: program('start'), observe: program('observe') },
  };
  const resting = Object.entries(types).flatMap(([type, core]) =>
    KINDS.flatMap((kind) =>
      PHASES.map((phase) => [`${type}-${kind}-${phase}`, { ...core, timeouts: { [kind]: RESTING[phase] } }]),
    ),
  );
  return {
    speed: SPEED,
    pollInterval: `${POLL_INTERVAL_MS * SPEED}ms`,
    timeouts: Object.fromEntries(KINDS.map((kind) => [kind, RESTING.first])),
    cores: { ...types, ...Object.fromEntries(resting) },
  };
}

/**
 * What a read of the fleet must still show after the upgrade. A wait that had no message gets one, which is a new
 * revision, and so is a migration.
 */
export function kept(read: object) {
  const mayChange = (key: string, value: unknown) => key === 'revision' || (key === 'message' && value === null);
  return JSON.parse(JSON.stringify(read), (key, value) => (mayChange(key, value) ? undefined : value));
}

export class Fleet {
  /** By cluster name, the operation that each cluster was left with. */
  private readonly operations = new Map<string, any>();

  constructor(private readonly core: ScriptedCore) {}

  /** Leaves each kind of operation in each status on both cores, and some rarer states. */
  async populate(api: Api, temporal: Client) {
    const states = CORE_TYPES.flatMap((type) => [
      ...KINDS.flatMap((kind) =>
        [...PHASES, FIRST_STATUS[kind], 'failed', 'succeeded', 'canceled'].map(
          (status) => () => this.leave(api, type, kind, status),
        ),
      ),
      ...Object.entries(this.rareStates(api, temporal)).map(([state, enter]) => async () => {
        const name = `${type}-${state}`;
        const operation = await this.begin(api, name, 'scale');
        this.operations.set(name, (await enter(name, operation)) ?? operation);
      }),
    ]);
    await mapLimited(6, states, (enter) => enter());
  }

  /** What the API and the workflows' own queries show. A query makes the Temporal worker replay the workflow. */
  async read(api: Api, temporal: Client) {
    const entries = await mapLimited(4, this.operations, async ([name, operation]) => {
      const { status, body } = await api.get(`/v1/clusters/${name}`);
      const query = (workflowId: string) => temporal.workflow.getHandle(workflowId).query('status');
      const shown = {
        cluster: status === 200 ? body : status,
        operation: await api.operation(operation),
        listed: byId((await api.read(`/v1/operations?cluster=${name}`)).items),
        clusterQuery: await query(`default:cluster:${name}`),
        operationQuery: await query(operation.workflowId),
      };
      return [name, shown];
    });
    expect(JSON.stringify(entries)).not.toContain('"stale"');
    return Object.fromEntries(entries);
  }

  /** Reads until two reads, more than a poll interval apart, are equal. */
  async readAtRest(api: Api, temporal: Client) {
    let last: object | undefined;
    return vi.waitFor(
      async () => {
        const before = last;
        if (before) await sleep(2 * POLL_INTERVAL_MS);
        last = await this.read(api, temporal);
        expect(last).toEqual(before);
        return last;
      },
      { timeout: 120_000 },
    );
  }

  /** The names of the clusters whose records, or whose unfinished operations, are still 0.1's, or have not been synced. */
  async unmigrated(temporal: Client) {
    const names = await mapLimited(4, this.operations.keys(), async (name) => {
      const record: any = await temporal.workflow.getHandle(`default:cluster:${name}`).query('status');
      if (record.stage === 'deleted') return [];
      const operation: any =
        record.operation && (await temporal.workflow.getHandle(record.operation.workflowId).query('status'));
      return record.observed?.snapshot && (!operation || operation.clusterId) ? [] : [name];
    });
    return names.flat();
  }

  /** Lets the cores finish, retries what has stalled, and then deletes every cluster. */
  async finish(api: Api) {
    await mapLimited(8, this.operations, async ([name, { id }]) => {
      const cluster = this.core.cluster(name, { hangs: false });
      const before = await api.operation({ id });
      const starts = cluster.begun.length;
      if (before.actions.length > 0) {
        // A failed attempt stays failed, so its retry restarts. Any other finishes, so that nothing may start again.
        const restarts = before.status === 'failed';
        if (!restarts) cluster.finish();
        if (before.actions.includes('retry')) accepted(await api.retry(before));
        const after = await api.until(before, 'succeeded');
        expect(after.events.slice(0, before.events.length), name).toMatchObject(before.events);
        expect(cluster.begun, name).toHaveLength(starts + Number(restarts));
        if (!restarts) expect(after, name).toMatchObject({ attempt: before.attempt, deadlines: before.deadlines });
      }
      // The key of the cluster's create still gives that create's operation, even after a delete.
      const [provision] = cluster.begun;
      expect(provision.token, name).toContain(accepted(await this.create(api, name)).id);
      if ((await api.get(`/v1/clusters/${name}`)).status === 404) return;
      await this.succeed(api, accepted(await api.delete(name)));
      expect(cluster.facts, name).toBeNull();
    });
  }

  /** On the cores whose deletes rest in error, a delete may run out of time on a loaded machine. */
  private succeed(api: Api, operation) {
    return eventually(async () => {
      const { status } = await api.operation(operation);
      if (status === 'error') await api.retry(operation);
      expect(status).toBe('succeeded');
    });
  }

  private async leave(api: Api, type: string, kind: string, status: string) {
    const name = `${type}-${kind}-${status}`;
    const operation = await this.begin(api, name, kind);
    if (status === 'failed') this.core.cluster(name).fail();
    if (status === 'succeeded') this.core.cluster(name).finish();
    if (status === 'canceled') accepted(await api.cancel(operation));
    this.operations.set(name, await api.until(operation, status));
  }

  /** Each begins with a scale that hangs, and may return a later operation. */
  private rareStates(api: Api, temporal: Client): Record<string, (name: string, operation) => Promise<any>> {
    const begun = (name: string, count: number) =>
      eventually(() => expect(this.core.cluster(name).begun).toHaveLength(count));
    return {
      restarted: async (name, operation) => {
        this.core.cluster(name).fail();
        accepted(await api.retry(await api.until(operation, 'failed')));
        await begun(name, 3);
      },
      superseded: async (name) => {
        const next = accepted(await api.scale(name, { workers: 9, supersede: true }));
        return begun(name, 3).then(() => next);
      },
      // Its attempt still runs, and the cluster's next operation has to stop it.
      terminated: async (_name, operation) => {
        const handle = temporal.workflow.getHandle(operation.workflowId);
        // If the history ended in an observation that no task has taken, only 0.1's query would show that observation.
        await eventually(async () => {
          expect((await handle.describe()).memo).toMatchObject({ operation: { progress: { total: 5 } } });
        });
        await handle.terminate();
        await api.until(operation, 'canceled');
      },
      continued: async (name, operation) => {
        for (const id of [operation.workflowId, `default:cluster:${name}`]) await continueAsNew(temporal, id);
      },
    };
  }

  /** An operation that the core has begun and takes no further. */
  private async begin(api: Api, name: string, kind: string) {
    const cluster = this.core.cluster(name, { hangs: kind === 'provision' });
    let operation = accepted(await this.create(api, name));
    if (kind !== 'provision') {
      await api.until(operation, 'succeeded');
      cluster.hangs = true;
      operation = accepted(await (kind === 'scale' ? api.scale(name, { workers: 5 }) : api.delete(name)));
    }
    await eventually(async () => {
      if (cluster.begun.at(-1)?.body.kind === kind) return;
      // On a loaded machine, an operation that rests in error may get there before its start.
      if ((await api.operation(operation)).status === 'error') await api.retry(operation);
      throw new Error(`The ${kind} of ${name} has not begun.`);
    });
    return operation;
  }

  private create(api: Api, name: string) {
    const core = PHASES.some((phase) => name.endsWith(phase)) ? name : name.split('-')[0];
    return api.create({ name, workers: 3, core, parameters: { region: 'north' } }, name);
  }
}

function byId(items: { id: string }[]) {
  return Object.fromEntries(items.map((item) => [item.id, item] as const).sort(([a], [b]) => a.localeCompare(b)));
}

function mapLimited<Item, Result>(concurrency: number, items: Iterable<Item>, map: (item: Item) => Promise<Result>) {
  const limit = pLimit(concurrency);
  return Promise.all([...items].map((item) => limit(map, item)));
}

/** The lines of a worker's log that report a failed workflow task, but for those that it fails on purpose. */
export const failedTasks = (log: string) =>
  log.split('\n').filter((line) => line.includes('Failing workflow task') && !line.includes('A query ran ahead'));
