import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { eventually } from '../../support/api.js';
import { call, respondWithError, test } from './context.js';

export function callTests() {
  test('1,000 watches at once cost two list calls, on reused connections', async ({
    tap,
    cluster,
    provision,
    observe,
  }) => {
    await provision({ a: 1 });
    const refs = Array.from({ length: 1000 }, (_, index) => (index % 2 ? cluster : { ...cluster, name: `c${index}` }));
    const [calls, connections] = [tap.calls.length, tap.connections];
    for (let batch = 0; batch < 5; batch++) {
      expect((await Promise.all(refs.map((ref) => observe(ref)))).filter(Boolean)).toHaveLength(500);
    }
    expect(tap.calls.length - calls).toBe(10);
    expect(tap.connections - connections).toBeLessThanOrEqual(2);
  });

  test('watches that come one after another cost at most four list calls per poll interval', async ({
    tap,
    environment,
    cluster,
  }) => {
    const paced = environment.open({}, 400);
    const [calls, began, watches] = [tap.calls.length, performance.now(), [] as Promise<unknown>[]];
    while (watches.length < 200) {
      watches.push(paced.observe(cluster, { ...call(), resync: false }));
      await sleep(4);
    }
    await Promise.all(watches);
    expect(tap.calls.length - calls).toBeLessThanOrEqual(4 * Math.ceil((performance.now() - began) / 400) + 2);
  });

  test('an observation never joins a list that began before it, even a list that hangs', async ({
    tap,
    environment,
    cluster,
    start,
  }) => {
    const paced = environment.open({}, 3_600_000);
    const observe = () => paced.observe(cluster, { ...call(), resync: false });
    let held = 0;
    tap.before = () => (held++, new Promise(() => undefined));
    const early = observe().catch(() => null);
    await eventually(() => expect(held).toBe(2));
    tap.before = undefined;
    await start('provision', { a: 1 });
    expect(await observe()).not.toBeNull();
    tap.close();
    await early;
  });

  test('a direct observation gets its own Cluster, and not the shared list', async ({
    tap,
    core,
    cluster,
    path,
    provision,
  }) => {
    await provision({ a: 1 });
    const observe = (direct: boolean) => core.observe(cluster, { ...call(), resync: false, direct });
    const listed = await observe(false);
    tap.calls.length = 0;
    expect([core.batchesReads, await observe(true)]).toEqual([true, listed]);
    expect(tap.calls).toEqual([expect.stringMatching(`${path}$`), expect.stringMatching(/cluster-name%3Dshop-/)]);
  });

  test('the place changes with the server or the namespace, and with nothing else', async ({
    server,
    tap,
    environment,
  }) => {
    const place = (changes = {}) => environment.open(changes).place!();
    const [calls, first] = [tap.calls.length, await place()];
    await environment.logIn({ token: 'rotated' });
    expect(await place({ clusterClass: 'other' })).toBe(first);
    expect(await place({ namespace: 'other' })).not.toBe(first);
    await writeFile(environment.config.kubeconfig, server.kubeconfig({ token: 'rotated' }, `${tap.url}/`));
    expect(await place()).toBe(first);
    await writeFile(environment.config.kubeconfig, server.kubeconfig({ token: 'rotated' }, server.url));
    expect(await place()).not.toBe(first);
    expect(tap.calls).toHaveLength(calls);
  });

  test('every page of a list is read', async ({ tap, cluster, provision, observe }) => {
    const refs = ['a', 'b', 'c'].map((name) => ({ ...cluster, id: randomUUID(), name }));
    for (const ref of refs) await provision({ a: 1, b: 2 }, { cluster: ref });
    tap.before = (request) => (request.url = request.url!.replace('limit=500', 'limit=2'));
    const facts = await Promise.all(refs.map((ref) => observe(ref)));
    expect(facts).toMatchObject(refs.map(() => ({ ready: true, groups: { a: { ready: 1 }, b: { ready: 2 } } })));
    expect(tap.calls.filter((line) => line.includes('continue='))).toHaveLength(3);
  });

  test("a proxy's 404 or HTML page is an error, never an absent cluster", async ({ tap, cluster, observe }) => {
    for (const code of [404, 200]) {
      tap.before = (_, response) => response.writeHead(code).end('<html>');
      for (const resync of [false, true]) await expect(observe(cluster, resync)).rejects.toThrow(`HTTP ${code}`);
    }
  });

  test('a call ends at its timeout or its signal, and Retry-After is passed on', async ({
    tap,
    environment,
    core,
    cluster,
    observe,
  }) => {
    tap.before = () => new Promise(() => undefined);
    await expect(environment.open({ timeout: '100ms' }).check(call())).rejects.toThrow(/did not answer within/);
    for (const resync of [false, true]) {
      const observation = core.observe(cluster, { resync, signal: AbortSignal.timeout(50) });
      await expect(observation).rejects.toMatchObject({ name: 'TimeoutError' });
    }
    tap.before = (_, response) => respondWithError(response, 429, 'slow down', { 'retry-after': '3' });
    await expect(observe()).rejects.toMatchObject({ retryAfter: 3000 });
  });
}
