// A running stack on a scripted core, at a speed that plays 80 minutes in 8 seconds.
import { afterAll, beforeEach, expect } from 'vitest';
import { accepted, eventually } from './api.js';
import { startScriptedCore } from './scripted-core.js';
import { createStack, type StackOptions } from './stack.js';

export const SPEED = 600;

const NOW = '1s';
const NEVER = '30d';

/** Cores whose operations go straight to one status and stay there, so that no test races a timer. */
export const RESTING = {
  main: { slowing: NEVER, pending: NEVER, error: NEVER },
  slowing: { slowing: NOW, pending: NEVER, error: NEVER },
  pending: { slowing: NOW, pending: NOW, error: NEVER },
  error: { slowing: NOW, pending: NOW, error: NOW },
};

interface Options extends StackOptions {
  /** More cores for the config, given the scripted core's URL. */
  cores?: (url: string) => object;
}

/** Await it at the top of a test file. */
export async function useScriptedStack({ cores: moreCores, config: moreConfig, ...options }: Options = {}) {
  const core = await startScriptedCore();
  const resting = Object.entries(RESTING).map(([name, provision]) => [
    name,
    { type: 'http', url: core.url, timeouts: { provision } },
  ]);
  const stack = await createStack({
    ...options,
    config: {
      speed: SPEED,
      pollInterval: '2m',
      // Tests count the core's reads, so only a test that asks for the sync gets it.
      syncInterval: 'off',
      timeouts: { scale: RESTING.main, delete: RESTING.main },
      cores: { ...Object.fromEntries(resting), ...moreCores?.(core.url) },
      ...moreConfig,
    },
  });
  const close = () => stack.close().finally(core.close);
  await stack.start().catch(async (error) => {
    await close();
    throw error;
  });
  afterAll(close);
  beforeEach(({ onTestFailed }) => onTestFailed(() => console.error(stack.report())));
  const api = stack.http;

  /** A provision that the core has begun and takes no further. */
  async function hung(name: string, fields: object = {}) {
    const cluster = core.cluster(name, { hangs: true });
    const operation = accepted(await api.create({ name, workers: 3, ...fields }));
    await eventually(() => expect(cluster.begun).toHaveLength(1));
    return { cluster, operation };
  }

  async function failed(name: string) {
    const { cluster, operation } = await hung(name);
    cluster.fail();
    return { cluster, operation: await api.until(operation, 'failed') };
  }

  /** A cluster of one worker node, with a scale that the core has begun and takes no further. */
  async function scaling(name: string, workers: number) {
    await api.provision({ name, workers: 1 });
    const cluster = core.cluster(name, { hangs: true });
    const operation = accepted(await api.scale(name, { workers }));
    await eventually(() => expect(cluster.begun).toHaveLength(2));
    return { cluster, operation };
  }

  return { stack, api, core, hung, failed, scaling };
}
