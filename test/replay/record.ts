// Run by `npm run record`. Each story drives one cluster through the HTTP API and its core, and keeps histories.
import { writeFile } from 'node:fs/promises';
import pLimit from 'p-limit';
import { expect, inject, test } from 'vitest';
import { type Kind, KIND_RULES, KINDS } from '../../src/rule/kinds.js';
import { isFinal, PHASES } from '../../src/rule/status.js';
import { clusterWorkflowId, DEFAULT_TENANT } from '../../src/workflows/definitions/names.js';
import { accepted, eventually, story } from '../support/api.js';
import { continueAsNew } from '../support/continue-as-new.js';
import { currentFields, formatFields } from './fields.js';
import { FLEET_STORIES } from './fleet-stories.js';
import { gapsIn, leaksIn, writeFixtures } from './fixtures.js';
import { closed, GROUP_STORIES, type Story } from './group-stories.js';
import { type Recorder, startRecorder } from './recorder.js';
import { RESTORE_STORIES } from './restore-stories.js';
import { SHAPE_STORIES } from './shape-stories.js';

/** An operation that the core has begun and takes no further. */
async function begin(s: Recorder, name: string, kind: Kind, { core = 'main', api = s.api } = {}) {
  const cluster = s.core.cluster(name, kind === 'upgrade' ? { reports: ['version'] } : {});
  const order = { name, workers: 3, core };
  if (kind !== 'provision') await api.provision(order);
  cluster.hangs = true;
  const send = {
    provision: () => api.create(order),
    scale: () => api.scale(name, { workers: 4 }),
    upgrade: () => api.upgrade(name, { version: 'v1.35.0' }),
    delete: () => api.delete(name),
  };
  const operation = accepted(await send[kind]());
  const clusterId = clusterWorkflowId(DEFAULT_TENANT, name);
  // With no time on its clock, an operation may reach error before it has offered its start.
  if (!core.endsWith('error')) await eventually(() => expect(cluster.begun.at(-1)?.body.kind).toBe(kind));

  return {
    cluster,
    clusterId,
    operation,
    /** Keeps the operation's history, and the cluster's, once the operation has this status or these fields. */
    async keep(moment: string, wanted: string | object = moment, options = {}) {
      const { status } = await api.until(operation, wanted);
      await s.keep(`${name}: ${kind}, ${moment}`, operation.workflowId, options);
      // The cluster workflow learns of the change a moment later. A list shows what the cluster's own workflow has stored.
      await eventually(async () => {
        const { items } = await api.read('/v1/clusters?limit=100');
        const stored = items.find((each) => each.name === name)?.operation?.status;
        expect(stored).toBe(isFinal(status) ? undefined : status);
      });
      await s.keep(`${name}: cluster, ${moment}`, clusterId);
    },
    async fail() {
      cluster.fail();
      await api.until(operation, 'failed');
    },
    async retry(outcome: string) {
      const { events } = await api.operation(operation);
      accepted(await api.retry(operation));
      await eventually(async () => {
        expect(story(await api.operation(operation))[events.length]).toBe(outcome);
      });
    },
  };
}

/** The longest come first. */
const STORIES: Record<string, Story> = {
  async 'renewed-busy'(s, name) {
    const op = await begin(s, name, 'provision');
    for (const workflowId of [op.operation.workflowId, op.clusterId]) {
      // With no padding, the number of events ends the run, and not their size.
      await s.keep(`${name}: continues as new, ${workflowId.split(':')[1]}`, workflowId, {
        runId: await continueAsNew(s, workflowId, ''),
      });
    }
    op.cluster.finish();
    await op.keep('succeeded', 'succeeded', closed);
  },

  async 'renewed-idle'(s, name) {
    const clusterId = clusterWorkflowId(DEFAULT_TENANT, name);
    await s.api.provision({ name, workers: 3 });
    await s.keep(`${name}: continues as new`, clusterId, { runId: await continueAsNew(s, clusterId) });
    await s.api.until(accepted(await s.api.scale(name, { workers: 4, trigger: 'autoscale' })), 'succeeded');
    await s.keep(`${name}: autoscaled`, clusterId);
  },

  ...GROUP_STORIES,
  ...FLEET_STORIES,
  ...SHAPE_STORIES,
  ...RESTORE_STORIES,

  async 'retry-refused'(s, name) {
    const op = await begin(s, name, 'provision');
    await op.fail();
    for (const [broken, code] of Object.entries({ observe: 'core-unreachable', stop: 'stop-failed' })) {
      op.cluster.intercept = ({ verb }) => (verb === broken ? { status: 503 } : undefined);
      await op.retry('failed/retry-refused');
      await op.keep(code, { reason: { code } });
    }
    accepted(await s.api.cancel(op.operation));
    await op.keep('canceled and still stopping', 'canceled');
  },

  async restarted(s, name) {
    const op = await begin(s, name, 'scale');
    await op.fail();
    await op.retry('processing/restarted');
    await eventually(() => expect(op.cluster.begun).toHaveLength(3));
    op.cluster.finish();
    await op.keep('succeeded', { status: 'succeeded', attempt: 2 }, closed);
  },

  async resynced(s, name) {
    const op = await begin(s, name, 'provision', { core: 'provision-error' });
    await s.api.until(op.operation, 'error');
    op.cluster.facts = { ready: true, groups: { default: { ready: 3, total: 3 } } };
    await op.retry('succeeded/resynced');
    await op.keep('succeeded', 'succeeded', closed);
  },

  async 'auto-resync'(s, name) {
    const op = await begin(s, name, 'provision', { api: s.optionsApi });
    await op.fail();
    const reads = op.cluster.calls.length;
    await eventually(() => expect(op.cluster.calls.length).toBeGreaterThan(reads + 1));
    await op.keep('failed');
    op.cluster.finish();
    await op.keep('succeeded', { events: [{}, {}, { cause: 'resynced' }] }, closed);
  },

  async superseded(s, name) {
    const op = await begin(s, name, 'scale');
    op.cluster.hangs = false;
    const next = accepted(await s.api.scale(name, { workers: 9, supersede: true }));
    await s.api.until(next, 'succeeded');
    await s.keep(`${name}: its successor`, next.workflowId, closed);
    await op.keep('canceled', { reason: { code: 'superseded' } }, closed);
  },

  async terminated(s, name) {
    const op = await begin(s, name, 'provision', { api: s.optionsApi });
    await s.workflow.getHandle(op.operation.workflowId).terminate();
    await s.api.until(op.operation, 'canceled');
    op.cluster.hangs = false;
    const next = await s.api.until(accepted(await s.api.delete(name)), 'succeeded');
    await s.keep(`${name}: its successor`, next.workflowId, closed);
    await s.keep(`${name}: cluster`, op.clusterId);
  },

  async 'canceled-in-temporal'(s, name) {
    const op = await begin(s, name, 'provision');
    await s.workflow.getHandle(op.operation.workflowId).cancel();
    await op.keep('canceled', 'canceled', closed);
  },

  async 'start-refused'(s, name) {
    const replies = [{ status: 429 }, { status: 400, body: { code: 'quota', message: 'No room.' } }];
    s.core.cluster(name, { intercept: ({ verb }) => (verb === 'start' ? replies.shift() : undefined) });
    const { workflowId } = await s.api.until(accepted(await s.api.create({ name, workers: 3 })), 'failed');
    await s.keep(`${name}: throttled, then failed`, workflowId);
  },

  async webhook(s, name) {
    s.refused.add(name);
    const { id } = await s.optionsApi.provision({ name, workers: 3 });
    const workflowId = await s.find('webhook', id);
    await s.keep(`${name}: not taken yet`, workflowId, { once: (types) => types.includes('TIMER_STARTED') });
    s.refused.delete(name);
    await s.keep(`${name}: delivered`, workflowId, closed);
  },

  async small(s, name) {
    accepted(await s.api.create({ name, workers: 3 }, 'a key'));
    for (const type of ['idempotencyKey', 'coreHome', 'probe', 'sync']) await s.keep(type, await s.find(type));
  },
};

for (const kind of KINDS) {
  STORIES[`${kind}-succeeds`] = async (s, name) => {
    const op = await begin(s, name, kind);
    await op.keep(KIND_RULES[kind].firstStatus);
    op.cluster.finish();
    await op.keep('succeeded', 'succeeded', closed);
  };
  STORIES[`${kind}-fails`] = async (s, name) => {
    const op = await begin(s, name, kind);
    await op.fail();
    await op.keep('failed');
    accepted(await s.api.cancel(op.operation));
    await op.keep('canceled', 'canceled', closed);
  };
  for (const phase of PHASES) {
    STORIES[`${kind}-${phase}`] = async (s, name) => (await begin(s, name, kind, { core: name })).keep(phase);
  }
}

test('records every story', async () => {
  const recorder = await startRecorder();
  const limit = pLimit(6);
  await Promise.all(
    Object.entries(STORIES).map(([name, play]) =>
      limit(play, recorder, name).catch((cause) => {
        throw new Error(`The story "${name}" failed.`, { cause });
      }),
    ),
  );
  const fixtures = recorder.fixtures.toSorted((a, b) => a.name.localeCompare(b.name));
  expect(gapsIn(fixtures), 'what no story shows').toEqual([]);
  expect(leaksIn(fixtures), 'what tells of this machine').toEqual([]);
  await writeFixtures(inject('file'), fixtures);
  await writeFile(inject('file').replace(/\.json\.br$/, '.fields.txt'), formatFields(currentFields()));
  console.log(`Wrote ${fixtures.length} histories to ${inject('file')}.`);
});
