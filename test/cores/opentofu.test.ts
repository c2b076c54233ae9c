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

const hasty = { ...tofu, timeouts: { provision: { slowing: '1s', pending: '1s', error: '1s' } } };
const stack = await createStack({ config: { pollInterval: '200ms', cores: { tofu, hasty } } });
const api = stack.http;

/** Creates a cluster, and waits until its apply hangs in its last step. */
async function held(name: string, core = 'tofu') {
  const groups = [
    { name: 'web', workers: 2 },
    { name: 'db', workers: 1 },
  ];
  const operation = accepted(await api.create({ name, core, groups, parameters: { hold: true } }));
  const home = join(dir, 'clusters', (await api.cluster(name)).id);
  const work = (file = '') => join(home, 'work', file);
  await eventually(() => stat(work('hold')));
  return {
    operation,
    work,
    applies: async () => (await readdir(work('jobs'))).length,
    ended: () => eventually(async () => expect(await processesIn(home)).toEqual([])),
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

  test('an apply that overran on a healthy cluster is resynced, and no second one runs', async () => {
    const it = await held('overran', 'hasty');
    await api.until(it.operation, 'error');
    accepted(await api.retry(it.operation));
    const done = await api.until(it.operation, 'succeeded');
    expect(story(done).at(-1)).toBe('succeeded/resynced');
    expect([done.attempt, await it.applies(), await it.locked()]).toEqual([1, 1, true]);

    await api.until(accepted(await api.delete('overran')), 'succeeded');
    await it.ended();
    expect(await readdir(it.work())).not.toContain('cloud');
  });

  test('an apply outlives a Temporal worker that is stopped and one that is killed, with its state intact', async () => {
    const it = await held('outlives');
    await stack.worker.stop();
    await stack.start();
    await stack.worker.kill();
    expect(await it.locked()).toBe(true);
    await rm(it.work('hold'));
    await it.ended();
    await stack.start();
    expect(story(await api.until(it.operation, 'succeeded'))).toEqual(['provisioning/submitted', 'succeeded/core']);
    expect([await it.applies(), await it.locked()]).toEqual([1, false]);

    const before = await it.nodeIds();
    expect(before).toHaveLength(3);
    await api.until(accepted(await api.scale('outlives', { group: 'web', workers: 4 })), 'succeeded');
    expect(await it.nodeIds()).toHaveLength(5);
    expect(await it.nodeIds()).toEqual(expect.arrayContaining(before));
  });

  test('a canceled apply saves its state and frees its own lock', async () => {
    const it = await held('canceled');
    accepted(await api.cancel(it.operation));
    await it.ended();
    expect(await it.locked()).toBe(false);
    expect(await it.nodeIds()).toHaveLength(3);
  });
});
