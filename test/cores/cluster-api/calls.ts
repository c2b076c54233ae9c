import { writeFile } from 'node:fs/promises';
import { expect } from 'vitest';
import { call, respondWithError, test } from './context.js';

export function callTests() {
  test('a direct read gets its own Cluster, and lists only the objects of that Cluster', async ({
    tap,
    path,
    provision,
    observe,
  }) => {
    await provision({ a: 1 });
    tap.calls.length = 0;
    await observe();
    const owned = expect.stringMatching(/^GET .*cluster-name\+in\+%28shop-\w+%29/);
    expect(tap.calls).toEqual([expect.stringMatching(`^GET .*${path}$`), owned, owned, owned, owned]);
  });

  test('the place changes with the server or the namespace, and with nothing else', async ({
    server,
    tap,
    environment,
  }) => {
    const place = (changes = {}) => environment.open(changes).place!();
    const [calls, first] = [tap.calls.length, await place()];
    await environment.logIn({ token: 'rotated' });
    expect(first).toBe(`${tap.url} ${environment.namespace}`);
    expect(await place({ clusterClass: 'other', namespaces: '*', labelSelector: 'a=b' })).toBe(first);
    expect(await place({ namespace: 'other' })).not.toBe(first);
    await writeFile(environment.config.kubeconfig, server.kubeconfig({ token: 'rotated' }, `${tap.url}/`));
    expect(await place()).toBe(first);
    await writeFile(environment.config.kubeconfig, server.kubeconfig({ token: 'rotated' }, server.url));
    expect(await place()).not.toBe(first);
    expect(tap.calls).toHaveLength(calls);
  });

  test("a proxy's 404 or HTML page is an error, never an absent cluster", async ({ tap, core, observe }) => {
    for (const code of [404, 200]) {
      tap.before = (_, response) => response.writeHead(code).end('<html>');
      await expect(observe()).rejects.toThrow(`HTTP ${code}`);
      await expect(core.list!(call())).rejects.toThrow(`HTTP ${code}`);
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
    const observation = core.observe(cluster, { resync: false, signal: AbortSignal.timeout(50) });
    await expect(observation).rejects.toMatchObject({ name: 'TimeoutError' });
    tap.before = (_, response) => respondWithError(response, 429, 'slow down', { 'retry-after': '3' });
    await expect(observe()).rejects.toMatchObject({ retryAfter: 3000 });
  });
}
