// The released `dogwatch dev` fills a data folder, and today's build opens it.
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import express from 'express';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { accepted, Api, eventually } from '../support/api.js';
import { scratchFolder, startDev } from '../support/dev-process.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { temporalClient } from '../support/temporal-client.js';
import { failedTasks, Fleet, fleetConfig, kept } from './fleet.js';
import { released } from './release.js';

/** A webhook endpoint that refuses the events of the cluster "unheard" until `up` is set. */
async function startEndpoint() {
  const endpoint = { url: '', up: false, refused: 0, taken: [] as string[] };
  const server = express()
    .post('/', express.json(), ({ body }, response) => {
      if (body.data.operation.cluster !== 'unheard') return response.sendStatus(204);
      if (endpoint.up) endpoint.taken.push(body.type);
      else endpoint.refused += 1;
      response.sendStatus(endpoint.up ? 204 : 503);
    })
    .listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(endpoint, { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` });
}

test("today's build opens the release's data folder: everything reads the same, and finishes", async () => {
  const [dataDir, core, endpoint] = await Promise.all([scratchFolder(), startScriptedCore(), startEndpoint()]);
  onTestFinished(core.close);
  vi.stubEnv('HOOK_SECRET', btoa('a secret for the upgrade test'));
  const { cores, ...config } = fleetConfig(core.url);
  const configFile = join(dataDir, 'dogwatch.yaml');
  await writeFile(
    configFile,
    stringify({
      ...config,
      cores: {
        ...cores,
        sandbox: { type: 'sandbox', timeouts: { provision: { slowing: '1m', pending: '1m', error: '50m' } } },
        soon: { ...cores.http, timeouts: { provision: { slowing: '50m' } } },
      },
      webhooks: [{ url: endpoint.url, secretEnv: 'HOOK_SECRET' }],
    }),
  );
  async function start(main?: string) {
    const dev = await startDev(dataDir, ['--config', configFile], main);
    return { dev, api: new Api(dev.api), temporal: temporalClient(dev.temporal) };
  }

  const fleet = new Fleet(core);
  const old = await start(released.main);
  const lostSync = {
    name: 'simulated',
    workers: 3,
    core: 'sandbox',
    parameters: { sandbox: { provision: 'lost-sync' } },
  };
  const simulated = await old.api.until(accepted(await old.api.create(lostSync)), 'error');
  await fleet.populate(old.api, old.temporal);
  const before = await fleet.readAtRest(old.api, old.temporal);
  // Its first deadline falls during the upgrade, and its webhook is still to be delivered.
  core.cluster('unheard', { hangs: true });
  const unheard = accepted(await old.api.create({ name: 'unheard', workers: 1, core: 'soon' }));
  await eventually(() => expect(endpoint.refused).toBeGreaterThan(0));
  old.dev.signal('SIGINT');
  expect((await old.dev.exit).exitCode).toBe(0);

  endpoint.up = true;
  const { dev, api, temporal } = await start();
  await eventually(async () => expect(await fleet.unmigrated(temporal)).toEqual([]));
  expect(await fleet.readAtRest(api, temporal)).toMatchObject(kept(before));
  const slowing = await api.until(unheard, { status: 'slowing', deadlines: unheard.deadlines });
  expect(slowing.events.at(-1)).toMatchObject({ cause: 'timer', at: unheard.deadlines.slowing });
  await eventually(() => expect(endpoint.taken).toContain('operation.provisioning'));
  accepted(await api.retry(simulated));
  expect((await api.until(simulated, 'succeeded')).events.at(-1)).toMatchObject({ cause: 'resynced', attempt: 1 });
  await fleet.finish(api);
  dev.signal('SIGINT');
  expect(failedTasks((await dev.exit).stderr)).toEqual([]);
});
