// The drill of docs/operating/backup.md, with that page's own commands. The tests run in order, on one database.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { copyFile, readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { attributes, clusterWorkflowId, TASK_QUEUE } from '../../src/workflows/definitions/names.js';
import { accepted, eventually, expectProblem, story } from '../support/api.js';
import { inherited } from '../support/managed-process.js';
import { ALL_FACTS } from '../support/scripted-cluster.js';
import { RESTING, SPEED, useScriptedStack } from '../support/scripted-stack.js';
import { MAIN } from '../support/stack.js';

const page = await readFile(new URL('../../docs/operating/backup.md', import.meta.url), 'utf8');
const [DUMP, RESTORE, RECOVER] = [...page.matchAll(/```sh\n(.*?)\n```/gs)].map(([, commands]) => commands);
const [DRY_RUN, FOR_REAL] = RECOVER.split('\n');

const posts: { id: string; cluster: string; status: string }[] = [];
const refusedHooks = new Set(['deadline']);
const receiver = createServer(async (request, response) => {
  const message: any = await json(request).catch(() => null);
  if (!message) return response.destroy();
  const { cluster, status } = message.data.operation;
  posts.push({ id: String(request.headers['webhook-id']), cluster, status });
  response.writeHead(refusedHooks.has(cluster) ? 503 : 204).end();
});
await once(receiver.listen(0, '127.0.0.1'), 'listening');
afterAll(() => receiver.close().closeAllConnections());

const { stack, api, core } = await useScriptedStack({
  ownTemporal: true,
  env: { HOOK_SECRET: btoa('a secret for the restore drill') },
  cores: (url) => ({
    main: { type: 'http', url, features: ['list', 'groups', 'upgrade'] },
    unlisted: { type: 'http', url },
    brief: { type: 'http', url, timeouts: { scale: RESTING.error } },
    timed: { type: 'http', url, timeouts: { scale: { ...RESTING.main, slowing: `${4 * SPEED}s` } } },
    tool: { type: 'command', start: ['true'], observe: ['true'] },
  }),
  config: {
    timeouts: { provision: RESTING.main, scale: RESTING.main, upgrade: RESTING.main, delete: RESTING.main },
    webhooks: [{ url: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`, secretEnv: 'HOOK_SECRET' }],
  },
});
await copyFile(stack.configFile, join(stack.dir, 'dogwatch.yaml'));

function shell(commands: string, dataDir = stack.dir) {
  const { bin, env: connection } = stack.postgres!;
  const dogwatch = `dogwatch() { exec "${process.execPath}" "${MAIN}" "$@" --data-dir "${dataDir}"; }`;
  const env = { ...inherited(), ...connection, ...stack.worker.env, PATH: `${bin}:${process.env.PATH}` };
  return execa('bash', ['-ec', `${dogwatch}\n${commands}`], { cwd: stack.dir, env, extendEnv: false, reject: false });
}

async function run(commands: string, exitCode = 0) {
  const result = await shell(commands);
  expect(result.exitCode, result.stdout + result.stderr).toBe(exitCode);
  return result.stdout;
}

async function restore() {
  await stack.kill();
  await run(RESTORE);
  await stack.startTemporal();
}

async function signalsOf(workflowId: string) {
  const { events } = await stack.client.workflow.getHandle(workflowId).fetchHistory();
  return events!.map((event) => event.workflowExecutionSignaledEventAttributes?.signalName);
}

/** Each line of the printed table, as "CLUSTER ACTION". */
const actionsIn = (text: string) => [...text.matchAll(/^default +(\S+) +(\S+)/gm)].map((m) => `${m[1]} ${m[2]}`);

const names = new Set<string>();
function scripted(name: string, script = {}) {
  names.add(name);
  return core.cluster(name, { reports: ALL_FACTS, ...script });
}
/** Every start and stop that the core has been sent, also those that it ignored. */
const writes = () =>
  [...names].flatMap((name) =>
    core.cluster(name).calls.flatMap(({ verb, token }) => (token ? `${name} ${verb} ${token}` : [])),
  );

async function built(name: string, fields = {}) {
  scripted(name);
  return api.provision({ name, workers: 3, core: 'main', ...fields });
}

/** Resolves with the operation once the core has begun it. The core takes it no further. */
async function hanging(name: string, order: () => Promise<any>) {
  const cluster = scripted(name, { hangs: true });
  const begun = cluster.begun.length;
  const operation = accepted(await order());
  await eventually(() => expect(cluster.begun).toHaveLength(begun + 1));
  return operation;
}

async function done(name: string, order: () => Promise<any>) {
  scripted(name, { hangs: false });
  return api.until(accepted(await order()), 'succeeded');
}

async function stalledScale(name: string) {
  await built(name, { core: 'brief' });
  return api.until(await hanging(name, () => api.scale(name, { workers: 6 })), 'error');
}

async function finished(name: string) {
  scripted(name).finish();
  await api.until(ops[name], 'succeeded');
}

async function canceled(name: string) {
  accepted(await api.cancel(ops[name]));
  await api.until(ops[name], { status: 'canceled', stopping: false });
}

/** The operation that each story has in the backup. */
const ops: Record<string, any> = {};
const startsGet = (status: number) => ({ intercept: ({ verb }) => (verb === 'start' ? { status } : undefined) });
const LATE = { name: 'late', workers: 2, core: 'main' };

type Step = (name: string) => Promise<unknown>;

/** By cluster name: what happens before the backup, and what happens in the time that the restore loses. */
const STORIES: Record<string, { before?: Step; after?: Step }> = {
  untouched: { before: built },
  stall: { before: stalledScale },
  succeeded: {
    before: (name) => built(name).then(() => hanging(name, () => api.scale(name, { workers: 6 }, 'old-key'))),
    async after(name) {
      await finished(name);
      await done(name, () => api.scale(name, { workers: 7, expectedWorkers: 6 }, 'lost-key'));
      await done(name, () => api.scale(name, { workers: 9 }));
    },
  },
  restarted: {
    before: (name) => built(name).then(() => hanging(name, () => api.scale(name, { workers: 6 }))),
    async after(name) {
      for (const attempt of [1, 2]) {
        scripted(name).fail();
        await api.until(ops[name], { status: 'failed', attempt });
        await hanging(name, () => api.retry(ops[name]));
      }
    },
  },
  unsent: {
    async before(name) {
      await built(name, { core: 'unlisted' });
      const cluster = scripted(name, startsGet(503));
      const operation = accepted(await api.scale(name, { workers: 1 }));
      await eventually(() => expect(cluster.starts.length).toBeGreaterThan(1));
      return operation;
    },
    after: canceled,
  },
  grown: {
    before: stalledScale,
    async after(name) {
      await hanging(name, () => api.scale(name, { workers: 12 }));
      scripted(name).resize('default', 12, { ready: 9 });
    },
  },
  abandoned: {
    async before(name) {
      const operation = await hanging(name, () => api.create({ name, workers: 3, core: 'error' }));
      await api.until(operation, 'error');
      await api.refresh(name);
      return operation;
    },
    after: (name) => done(name, () => api.delete(name)),
  },
  reborn: {
    async before(name) {
      scripted(name, startsGet(400));
      return api.until(accepted(await api.create({ name, workers: 3, core: 'main' })), 'failed');
    },
    async after(name) {
      scripted(name, { intercept: undefined });
      await done(name, () => api.delete(name));
      const facts = { ready: true, groups: { default: { ready: 5, total: 5 } } };
      core.existing(randomUUID(), facts, { name, tenant: 'default' });
    },
  },
  spared: {
    async before(name) {
      await built(name, { core: 'unlisted' });
      scripted(name, startsGet(503));
      return accepted(await api.delete(name));
    },
    after: canceled,
  },
  kept: {
    async before(name) {
      await built(name);
      scripted(name, startsGet(400));
      return api.until(accepted(await api.delete(name)), 'failed');
    },
    after: canceled,
  },
  deleted: { before: built, after: (name) => done(name, () => api.delete(name)) },
  reshaped: {
    before: (name) =>
      built(name, {
        workers: undefined,
        version: 'v1.34.3',
        parameters: { region: 'north' },
        groups: [
          { name: 'web', workers: 2 },
          { name: 'db', workers: 1, max: 3, parameters: { disk: 10 } },
          { name: 'old', workers: 1 },
        ],
      }),
    async after(name) {
      await done(name, () => api.setGroup(name, 'gpu', { workers: 1, max: 4, parameters: { card: 'big' } }));
      await done(name, () => api.setGroup(name, 'db', { workers: 5, min: 2, max: 8, parameters: { disk: 50 } }));
      await done(name, () => api.removeGroup(name, 'old'));
      await done(name, () => api.upgrade(name, { version: 'v1.35.0' }));
    },
  },
  late: { after: (name) => hanging(name, () => api.create(LATE, 'late-key')) },
  hidden: {
    async after(name) {
      ops[name] = await built(name, { core: 'unlisted' });
      scripted(name, { listed: null });
    },
  },
  legacy: {
    async before(name) {
      const id = randomUUID();
      core.existing(id, { ready: true, groups: { default: { ready: 2, total: 2 } } }, null);
      const groups = [{ name: 'default', workers: 1, min: 0, max: 9 }];
      const record = { id, name, core: 'unlisted', stage: 'running', groups, operation: null };
      const spec = { version: null, parameters: {} };
      // The input of a cluster workflow of 0.1. With the sync off, nothing migrates it.
      await stack.client.workflow.start('cluster', {
        workflowId: clusterWorkflowId('default', name),
        taskQueue: TASK_QUEUE,
        args: [{ tenant: 'default', name, record, spec, receipts: [], recent: [], child: null, unstopped: [] }],
        memo: { cluster: record },
        typedSearchAttributes: attributes({ tenant: 'default', cluster: name, kind: 'cluster', status: 'running' }),
      });
    },
  },
};

let hookInBackup: string;
let eventsInBackup: string[];
let writesAtRestore: string[];

beforeAll(async () => {
  const stories = Object.entries(STORIES);
  await Promise.all([
    built('deadline', { core: 'timed' }),
    built('midway', { core: 'unlisted' }),
    ...stories.map(async ([name, { before }]) => (ops[name] = await before?.(name))),
  ]);
  ops.deadline = await hanging('deadline', () => api.scale('deadline', { workers: 6 }));
  hookInBackup = `${ops.deadline.id}-1-processing`;
  await eventually(() => expect(posts.map(({ id }) => id)).toContain(hookInBackup));

  // The worker stands still from the moment at which a cluster has accepted a delete, and has opened no operation yet.
  let answer: Promise<unknown> | undefined;
  await new Promise<void>((frozen) => {
    function intercept() {
      process.kill(stack.worker.pid!, 'SIGSTOP');
      scripted('midway', startsGet(503));
      frozen();
    }
    scripted('midway', { intercept });
    answer = api.delete('midway');
  });
  const [first, second] = DUMP.split('\n');
  await run(first);
  const { memo } = await stack.client.workflow.getHandle(ops.deadline.workflowId).describe();
  eventsInBackup = story(memo!.operation);
  process.kill(stack.worker.pid!, 'SIGCONT');
  await answer;

  refusedHooks.clear();
  await Promise.all([finished('deadline'), ...stories.map(([name, { after }]) => after?.(name))]);
  // The index is as far ahead of the workflows as it can be.
  await run(second);
  await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(ops.deadline.deadlines.slowing)));
});

test('recover refuses to run beside a Temporal worker', async () => {
  expect(await shell(FOR_REAL)).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/worker has run in the/) });
});

describe('between the restore and the start', () => {
  beforeAll(async () => {
    await restore();
    for (const name of ['unsent', 'spared', 'kept', 'midway']) scripted(name, { intercept: undefined });
    writesAtRestore = writes();
    posts.length = 0;
  });

  test("recover refuses another state folder than the command core's own", async () => {
    const { exitCode, stderr } = await shell(FOR_REAL, join(stack.dir, 'elsewhere'));
    expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/cores.tool: its state folder is not the one/)]);
  });

  test('a dry run says what it would do, and changes nothing', async () => {
    const printed = await run(DRY_RUN);
    // On a slow machine, "midway" has opened its delete before the worker stands still.
    expect(actionsIn(printed).filter((line) => !/(updated|^midway watched)$/.test(line))).toEqual([
      'abandoned canceled',
      'abandoned dropped',
      'deadline succeeded',
      'deleted dropped',
      'grown canceled',
      'kept watched',
      'late adopted',
      'reborn canceled',
      'reborn dropped',
      'reborn adopted',
      'restarted watched',
      'spared watched',
      'stall watched',
      'succeeded succeeded',
      'unsent watched',
    ]);
    expect(printed).toMatch(/reshaped +updated +The core now has v1.35.0, .*gpu 1\/1/);
    expect(printed).not.toContain('untouched');
    expect(printed).toContain('The core unlisted has no list.');
    expect(await signalsOf(clusterWorkflowId('default', 'deleted'))).not.toContain('recover');
  });

  test('recover can be killed, fails while a core cannot be read, and can run again', async () => {
    const killed = shell(FOR_REAL);
    await eventually(async () => expect(await signalsOf(ops.grown.workflowId)).toContain('recover'));
    killed.kill('SIGKILL');
    await killed;

    scripted('stall', { intercept: () => ({ status: 502 }) });
    expect(actionsIn(await run(FOR_REAL, 1))).toEqual(expect.arrayContaining(['stall watched', 'stall error']));
    scripted('stall', { intercept: undefined });
    const { entries } = JSON.parse(await run(`${FOR_REAL} --json`));
    expect(entries.filter(({ action }) => action !== 'watched')).toEqual([]);
    expect(entries).toContainEqual(expect.objectContaining({ cluster: 'stall', operation: ops.stall.id }));
  });
});

describe('after the recovery', () => {
  beforeAll(() => stack.start());

  test('the lists show the fleet as it is, with no row from between the dumps', async () => {
    await eventually(async () => {
      const { items } = await api.read('/v1/clusters');
      expect(items.map(({ name, status }) => `${name} ${status}`).sort()).toEqual([
        'deadline running',
        'grown error',
        'kept failed',
        'late provisioning',
        'legacy running',
        expect.stringMatching(/^midway /),
        'reborn running',
        'reshaped running',
        // The core still reports the failure of the attempt that the backup knows.
        'restarted failed',
        'spared deleting',
        'stall error',
        'succeeded running',
        'unsent running',
        'untouched running',
      ]);
    });
    expect((await api.cluster('legacy')).groups).toMatchObject([{ workers: 2 }]);
    expect((await api.cluster('reborn')).groups).toMatchObject([{ ready: 5 }]);
    expectProblem(await api.get('/v1/clusters/deleted'), 404);
  });

  test('finished work succeeds with no false alarm, and a webhook repeats under its id', async () => {
    expect(story(await api.operation(ops.deadline))).toEqual([...eventsInBackup, 'succeeded/resynced']);
    await eventually(() => expect(posts.map(({ id }) => id)).toContain(hookInBackup));
    await eventually(() =>
      expect(posts.map((post) => `${post.cluster} ${post.status}`)).toContain('deadline succeeded'),
    );
  });

  test('Retry neither rebuilds, nor shrinks, nor deletes, nor offers a spent token', async () => {
    for (const name of ['abandoned', 'grown']) {
      expect(await api.operation(ops[name])).toMatchObject({ status: 'canceled', reason: { code: 'restored' } });
      expectProblem(await api.retry(ops[name]), 409);
    }
    for (const name of ['stall', 'kept', 'restarted']) {
      const { deadlines } = ops[name];
      const status = name === 'stall' ? 'error' : 'failed';
      accepted(await api.retry(ops[name]));
      await api.until(ops[name], { status, deadlines, attempt: 1, retrying: false, reason: { code: 'restored' } });
    }
  });

  test('a stall that began after the backup is in sight', async () => {
    const { operation } = await api.cluster('grown');
    expect(operation).toMatchObject({ trigger: 'external', status: 'error', target: { default: 12 } });
  });

  test('a repeated request builds nothing and shrinks nothing', async () => {
    expectProblem(await api.create(LATE, 'late-key'), 409, /is taken/);
    const again = accepted(await api.scale('succeeded', { workers: 6 }, 'old-key'));
    expect(again).toMatchObject({ id: ops.succeeded.id, status: 'succeeded' });
    expectProblem(await api.scale('succeeded', { workers: 7, expectedWorkers: 6 }, 'lost-key'), 409, /is 9, not 6/);
  });

  test('on a core without a list, the operator adopts a later cluster', async () => {
    expectProblem(await api.get('/v1/clusters/hidden'), 404);
    expect((await api.adopt('hidden', { externalId: ops.hidden.clusterId, core: 'unlisted' })).status).toBe(201);
    expectProblem(await api.create({ name: 'hidden', workers: 3, core: 'unlisted' }), 409, /is taken/);
  });

  test('the core has been sent no job and no stop, not even those that were pending in the backup', async () => {
    for (const name of ['unsent', 'spared']) {
      const { calls } = scripted(name);
      const reads = calls.length;
      await eventually(() => expect(calls.length).toBeGreaterThan(reads + 1));
      expect(await api.operation(ops[name])).toMatchObject({ readOnly: true, finishedAt: null });
    }
    expect(writes()).toEqual(writesAtRestore);
  });

  test('a new order first stops the attempt that the backup never knew of', async () => {
    const { id } = await done('restarted', () => api.scale('restarted', { workers: 6, supersede: true }));
    expect(scripted('restarted').log.slice(-2)).toEqual([`stop ${ops.restarted.id}-3`, `start ${id}-1`]);
  });

  test('a watched operation succeeds when its nodes come, and can be canceled or ordered again', async () => {
    scripted('stall').finish();
    accepted(await api.retry(ops.stall));
    await api.until(ops.stall, { status: 'succeeded', attempt: 1 });
    scripted('late').finish();
    await api.untilCluster('late', { status: 'running' });
    accepted(await api.cancel(ops.spared));
    await api.untilCluster('spared', { status: 'running', groups: [{ ready: 3 }] });
    await done('kept', () => api.delete('kept'));
  });

  test("a job's spec rolls back neither the groups nor the version", async () => {
    await done('reshaped', () => api.scale('reshaped', { group: 'web', workers: 3 }));
    const job = scripted('reshaped').starts.at(-1)!;
    expect(job).toMatchObject({ version: 'v1.35.0', parameters: { region: 'north' } });
    expect(job.spec.groups).toEqual({
      web: expect.objectContaining({ workers: 3 }),
      db: { workers: 5, min: 2, max: 8, parameters: { disk: 50 } },
      gpu: { workers: 1, min: 0, max: 4, parameters: { card: 'big' } },
    });
  });
});

test('without recover, the same backup rebuilds a deleted cluster, and a key builds a second one', async () => {
  await restore();
  await stack.start();
  const provisions = (name: string) => scripted(name).begun.filter(({ body }) => body.kind === 'provision');
  await eventually(async () => accepted(await api.retry(ops.abandoned)));
  await eventually(async () => accepted(await api.create(LATE, 'late-key')));
  await eventually(() => expect([provisions('abandoned').length, provisions('late').length]).toEqual([2, 2]));
});
