// A Temporal worker whose only watch slot is taken.
import { beforeAll, describe, expect, test } from 'vitest';
import { accepted, eventually, story } from '../support/api.js';
import { continueAsNew } from '../support/continue-as-new.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, hung, scaling } = await useScriptedStack({ config: { maxWatches: 1 } });
const reads = ({ calls }) => calls.filter(({ verb }) => verb === 'observe').length;

let holder;
beforeAll(async () => {
  holder = await hung('holder');
  await eventually(() => expect(reads(holder.cluster)).toBeGreaterThan(2));
});

describe.concurrent('with every watch slot taken', () => {
  test('a start and a stop reach the core', async () => {
    await api.provision({ name: 'quick', workers: 1 });
    const { cluster, operation } = await hung('stopped');
    accepted(await api.cancel(operation));
    await eventually(() => expect(cluster.tokens('stop')).toEqual([`${operation.id}-1`]));
  });

  test('deadlines pass, and a retry restarts or resyncs', async () => {
    const { cluster, operation } = await hung('retried', { core: 'error' });
    await api.until(operation, 'error');
    accepted(await api.retry(operation));
    await api.until(operation, { status: 'error', attempt: 2 });
    cluster.finish();
    accepted(await api.retry(operation));
    expect(story(await api.until(operation, 'succeeded')).at(-1)).toBe('succeeded/resynced');
    expect(cluster.begun).toHaveLength(2);
  });

  test('a cluster that has continued as new supersedes its open operation', async () => {
    const { cluster } = await scaling('continued', 5);
    await continueAsNew(stack.client, 'default:cluster:continued');
    cluster.hangs = false;
    await api.until(accepted(await api.scale('continued', { workers: 2, supersede: true })), 'succeeded');
  });
});

test('an operation that waits for a slot is not read, and gets the next that comes free', async () => {
  const { cluster, operation } = await hung('waiting');
  await eventually(() => expect(reads(cluster)).toBe(1));
  cluster.finish();
  const before = reads(holder.cluster);
  await eventually(() => expect(reads(holder.cluster)).toBeGreaterThan(before + 5));
  expect(reads(cluster)).toBe(1);
  holder.cluster.finish();
  await api.until(operation, 'succeeded');
});
