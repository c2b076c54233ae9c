import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { specOf } from '../../src/cores/conformance/job-spec.js';
import type { Job } from '../../src/cores/core.js';
import { factsIn, failureOf, type Sizes } from '../../src/rule/facts.js';
import { accepted, eventually, story } from '../support/api.js';
import { describeContract } from '../support/contract.js';
import { pathWith } from '../support/programs.js';
import { createStack } from '../support/stack.js';
import { call, exampleCore, openCore, processesIn, useFolder } from './command-context.js';

process.env.PATH = await pathWith('tofu');
const dir = await useFolder();
const tofu = await exampleCore('opentofu', dir);

describeContract('the OpenTofu example', () => ({ core: openCore(dir, tofu) }), {
  features: tofu.features,
  groupParameters: { machine_type: 'large' },
  upgradeTo: 'v1.35.0',
});

/** The simulated cloud cannot remove a node that is a folder. The returned function lifts that protection. */
async function protect(group: string, nodes: string[]) {
  const paths = nodes.map((node) => join(group, node));
  const image = await readFile(paths[0]);
  for (const path of paths) await rm(path).then(() => mkdir(path));
  return () => Promise.all(paths.map((path) => rm(path, { recursive: true }).then(() => writeFile(path, image))));
}

test.for([
  { removed: 'no node', kept: ['0', '1', '2', '3'] },
  { removed: 'one node', kept: ['0', '2', '3'] },
])('after a scale of db that removed $removed and failed, a scale of web leaves db alone', async ({ kept }) => {
  const [core, cluster] = [openCore(dir, tofu), { id: randomUUID(), tenant: 'acme', name: 'shop' }];
  const db = join(dir, 'clusters', cluster.id, 'work/cloud/db');

  /** Returns the attempt's failure, if it has one. */
  async function apply(kind: Job['kind'], groups: Sizes, others: Sizes = {}) {
    const [token, spec] = [randomUUID(), specOf({ ...others, ...groups })];
    await core.start({ cluster, token, attempt: 1, kind, version: null, parameters: {}, groups, spec }, call());
    const failure = await eventually(async () => {
      const answer = await core.observe(cluster, { resync: false, ...call() });
      expect(failureOf(answer, token) ?? factsIn(answer)?.ready).toBeTruthy();
      return failureOf(answer, token);
    });
    await core.stop(cluster, token, call());
    return failure;
  }

  expect(await apply('provision', { web: 2, db: 4 })).toBeUndefined();
  const unprotect = await protect(db, kept);
  expect(await apply('scale', { db: 1 }, { web: 2 })).toBeDefined();
  await unprotect();
  expect(await apply('scale', { web: 3 }, { db: kept.length })).toBeUndefined();
  expect([await readdir(db), await readdir(join(db, '../web'))]).toEqual([kept, ['0', '1', '2']]);
});

test('an adopted cluster is changed only if the state holds it', async () => {
  const [core, cluster] = [openCore(dir, tofu), { id: randomUUID(), tenant: 'acme', name: 'shop' }];
  const work = join(dir, 'clusters', cluster.id, 'work');

  async function apply(kind: Job['kind'], groups: Sizes, adopted?: true) {
    const [token, spec] = [randomUUID(), specOf(groups)];
    await core.start(
      { cluster, token, attempt: 1, kind, version: null, parameters: {}, groups, spec, adopted },
      call(),
    );
    await eventually(async () => expect(await processesIn(join(work, '..'))).toEqual([]));
    const failure = failureOf(await core.observe(cluster, { resync: false, ...call() }), token);
    return [failure?.message, await readdir(join(work, 'cloud/web'))];
  }

  await apply('provision', { web: 1 });
  expect(await apply('scale', { web: 2 }, true)).toEqual([undefined, ['0', '1']]);
  await rm(join(work, 'terraform.tfstate'));
  const refused = [expect.stringContaining('This cluster was adopted'), ['0', '1']];
  expect(await apply('scale', { web: 3 }, true)).toEqual(refused);
  expect(await apply('delete', {}, true)).toEqual(refused);
});

const strict = { ...tofu, timeouts: { provision: { slowing: '1s', pending: '1s', error: '1s' } } };
const stack = await createStack({ config: { pollInterval: '200ms', cores: { tofu, strict } } });
const api = stack.http;

/** Creates a cluster, and waits until its apply hangs in its last step. */
async function createHeldCluster(name: string, core = 'tofu') {
  const groups = [
    { name: 'web', workers: 2 },
    { name: 'db', workers: 1 },
  ];
  const operation = accepted(await api.create({ name, core, groups, parameters: { hold: true } }));
  const clusterDir = join(dir, 'clusters', (await api.cluster(name)).id);
  const work = (file = '') => join(clusterDir, 'work', file);
  await eventually(() => stat(work('hold')));
  return {
    operation,
    work,
    applies: async () =>
      (await readdir(join(clusterDir, 'attempts'), { recursive: true })).filter((file) => file.endsWith('output.log'))
        .length,
    ended: () => eventually(async () => expect(await processesIn(clusterDir)).toEqual([])),
    locked: async () => (await readdir(work())).includes('.terraform.tfstate.lock.info'),
    async nodeIds() {
      const { resources } = JSON.parse(await readFile(work('terraform.tfstate'), 'utf8'));
      return resources.find(({ name }) => name === 'node').instances.map(({ attributes }) => attributes.id);
    },
  };
}

describe('Dogwatch on the OpenTofu example', () => {
  beforeAll(() => stack.start());
  afterAll(() => stack.close());

  test('an apply that overran on a healthy cluster is resynced, and no second apply runs', async () => {
    const context = await createHeldCluster('overran', 'strict');
    await api.until(context.operation, 'error');
    accepted(await api.retry(context.operation));
    const done = await api.until(context.operation, 'succeeded');
    expect(story(done).at(-1)).toBe('succeeded/resynced');
    expect([done.attempt, await context.applies(), await context.locked()]).toEqual([1, 1, true]);

    await api.until(accepted(await api.delete('overran')), 'succeeded');
    await context.ended();
    expect(await readdir(context.work())).not.toContain('cloud');
  });

  test('an apply outlives both a stop and a kill of the Temporal worker, with its state intact', async () => {
    const context = await createHeldCluster('outlives');
    await stack.worker.stop();
    await stack.start();
    await stack.worker.kill();
    expect(await context.locked()).toBe(true);
    await rm(context.work('hold'));
    await context.ended();
    await stack.start();
    expect(story(await api.until(context.operation, 'succeeded'))).toEqual([
      'provisioning/submitted',
      'succeeded/core',
    ]);
    expect([await context.applies(), await context.locked()]).toEqual([1, false]);

    const before = await context.nodeIds();
    expect(before).toHaveLength(3);
    await api.until(accepted(await api.scale('outlives', { group: 'web', workers: 4 })), 'succeeded');
    expect(await context.nodeIds()).toHaveLength(5);
    expect(await context.nodeIds()).toEqual(expect.arrayContaining(before));
  });

  test('db keeps its 4 nodes when its scale to 1 fails and is canceled, and web is scaled', async () => {
    const groups = [
      { name: 'web', workers: 2 },
      { name: 'db', workers: 4 },
    ];
    await api.provision({ name: 'kept', groups });
    const db = join(dir, 'clusters', (await api.cluster('kept')).id, 'work/cloud/db');
    const nodes = await readdir(db);
    const unprotect = await protect(db, nodes);
    const shrink = accepted(await api.scale('kept', { group: 'db', workers: 1 }));
    await api.until(shrink, 'failed');
    accepted(await api.cancel(shrink));
    await api.until(shrink, 'canceled');
    await unprotect();

    await api.until(accepted(await api.scale('kept', { group: 'web', workers: 3 })), 'succeeded');
    expect([nodes.length, await readdir(db)]).toEqual([4, nodes]);
    const counts = [
      { name: 'web', total: 3 },
      { name: 'db', total: 4 },
    ];
    await eventually(async () => expect(await api.cluster('kept')).toMatchObject({ groups: counts }));
  });

  test("a scale of one group keeps the upgraded version and another group's machine type", async () => {
    const parameters = { machine_type: 'a100 "$(false)" \\n' };
    await api.provision({ name: 'day2', version: 'v1.34.3', groups: [{ name: 'web', workers: 2 }] });
    const cloud = join(dir, 'clusters', (await api.cluster('day2')).id, 'work/cloud');
    async function images(group: string) {
      const nodes = (await readdir(join(cloud, group))).map((node) => readFile(join(cloud, group, node), 'utf8'));
      return (await Promise.all(nodes)).map((image) => image.split('\t').map((part) => JSON.parse(part)));
    }

    await api.until(accepted(await api.setGroup('day2', 'gpu', { workers: 1, parameters })), 'succeeded');
    const unprotect = await protect(join(cloud, 'web'), ['1']);
    const upgrade = accepted(await api.upgrade('day2', { version: 'v1.35.0' }));
    await api.until(upgrade, 'failed');
    await unprotect();
    accepted(await api.retry(upgrade));
    expect(await api.until(upgrade, 'succeeded')).toMatchObject({ attempt: 2, progress: { ready: 3, wanted: 3 } });

    await api.until(accepted(await api.scale('day2', { group: 'web', workers: 3 })), 'succeeded');
    expect(await images('web')).toEqual(Array(3).fill(['v1.35.0', 'small']));
    expect(await images('gpu')).toEqual([['v1.35.0', parameters.machine_type]]);

    await api.until(accepted(await api.removeGroup('day2', 'gpu')), 'succeeded');
    expect(await readdir(cloud)).not.toContain('gpu');
    await eventually(async () =>
      expect(await api.cluster('day2')).toMatchObject({ version: 'v1.35.0', groups: [{ name: 'web' }] }),
    );
  });

  test('a canceled apply saves its state and frees its own lock', async () => {
    const context = await createHeldCluster('canceled');
    accepted(await api.cancel(context.operation));
    await context.ended();
    expect(await context.locked()).toBe(false);
    expect(await context.nodeIds()).toHaveLength(3);
  });
});
