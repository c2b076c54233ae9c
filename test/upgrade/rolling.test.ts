// The rolling upgrade of docs/operating/upgrading.md, with both versions on one Temporal.
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { accepted, Api, eventually, story } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { createStack, MAIN } from '../support/stack.js';
import { CORE_TYPES, failedTasks, Fleet, fleetConfig, kept } from './fleet.js';
import { released } from './release.js';

test('at each step of a rolling upgrade, every API shows the same fleet and takes new work', async () => {
  const core = await startScriptedCore();
  const stack = await createStack({ config: fleetConfig(core.url) });
  onTestFinished(() => stack.close().finally(core.close));
  const temporal = stack.client;
  const port = await reservePort();
  const old = {
    http: new Api(`http://127.0.0.1:${port}`, {}, { earlierRelease: true }),
    api: stack.build(released.main)('api', '--port', String(port)),
    worker: stack.build(released.main)('worker'),
  };
  await stack.startTemporal();
  old.api.start();
  old.worker.start();
  await stack.await(() => old.http.read('/readyz'));
  const fleet = new Fleet(core);
  await fleet.populate(old.http, temporal);
  const before = await fleet.readAtRest(old.http, temporal);
  const original = await fleet.unmigrated(temporal);
  expect(original.length).toBeGreaterThan(40);

  /** A cluster's whole life, whose requests alternate between the APIs. */
  async function live(name: string, type: string, [one, other = one]: Api[]) {
    const cluster = core.cluster(name);
    await other.until(accepted(await one.create({ name, workers: 2, core: type })), 'succeeded');
    cluster.hangs = true;
    const scale = accepted(await other.scale(name, { workers: 4 }));
    await eventually(() => expect(cluster.begun).toHaveLength(2));
    cluster.fail();
    accepted(await one.retry(await other.until(scale, 'failed')));
    await eventually(() => expect(cluster.begun).toHaveLength(3));
    cluster.hangs = false;
    await one.until(accepted(await other.delete(name)), 'succeeded');
    expect(story(await one.operation(scale)).slice(1)).toEqual([
      'failed/core',
      'processing/restarted',
      'canceled/superseded',
    ]);
    expect(cluster.begun).toHaveLength(4);
  }

  async function checkStep(step: string, ...apis: Api[]) {
    // Nothing is migrated until today's API has started, and then everything is, with no request from anyone.
    const synced = apis.includes(stack.http);
    await eventually(async () => expect(await fleet.unmigrated(temporal), step).toEqual(synced ? [] : original));
    // At this speed the whole fleet migrates within a second, and a write in that second may get 503 on a busy machine.
    await Promise.all(CORE_TYPES.map((type) => live(`${step}-${type}`, type, apis)));
    expect(await fleet.unmigrated(temporal), step).toEqual(synced ? [] : original);
    for (const api of apis) expect(await fleet.readAtRest(api, temporal), step).toMatchObject(kept(before));
  }

  const check = ['check', '--config', stack.configFile, '--data-dir', stack.dir];
  await execa(process.execPath, [MAIN, ...check], { env: stack.worker.env });

  stack.worker.start();
  await stack.await(() => expect(stack.worker.output).toContain('The Temporal worker is running'));
  await checkStep('both-workers', old.http);

  expect((await old.worker.stop())!.exitCode).toBe(0);
  await checkStep('new-worker', old.http);

  await stack.start();
  await checkStep('both-apis', old.http, stack.http);

  expect((await old.api.stop())!.exitCode).toBe(0);
  await fleet.finish(stack.http);
  expect(failedTasks(old.worker.output + stack.worker.output)).toEqual([]);
});
