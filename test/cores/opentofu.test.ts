import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { accepted, eventually, story } from '../support/api.js';
import { describeContract } from '../support/contract.js';
import { pathWith } from '../support/programs.js';
import { createStack } from '../support/stack.js';
import { exampleCore, openCore, processesIn, useFolder } from './command-context.js';

process.env.PATH = await pathWith('tofu');
const dir = await useFolder();
const tofu = await exampleCore('opentofu', dir);

describeContract('the OpenTofu example', () => ({ core: openCore(dir, tofu) }));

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
    applies: async () => (await readdir(work('jobs'))).length,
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

  test('a canceled apply saves its state and frees its own lock', async () => {
    const context = await createHeldCluster('canceled');
    accepted(await api.cancel(context.operation));
    await context.ended();
    expect(await context.locked()).toBe(false);
    expect(await context.nodeIds()).toHaveLength(3);
  });
});
