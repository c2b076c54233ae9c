// The commands that are clients of the API, and a second API process, on the real product.
import { resolve } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import { describe, expect, test } from 'vitest';
import { Dogwatch } from '../../src/client/index.js';
import { accepted, Api, eventually } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, core, hung, failed } = await useScriptedStack({
  cores: (url) => ({
    usual: { type: 'http', url, timeouts: { scale: { slowing: '10m', pending: '20m', error: '30m' } } },
  }),
});
const client = new Dogwatch({ url: api.url });

function dogwatch(...args: string[]) {
  const env = { DOGWATCH_URL: api.url, DOGWATCH_TOKEN: undefined, FORCE_COLOR: undefined };
  return execa(process.execPath, [resolve('dist/cli/main.js'), ...args], { env, reject: false });
}

describe('two API processes', () => {
  const after = ({ id, revision }, wait = 60) => `/v1/operations/${id}?after=${revision}&wait=${wait}`;

  test('a client sees its own write through another API process, which answers its waiters when it stops', async () => {
    const port = await getPort();
    const second = stack.dogwatch('api', '--port', String(port));
    second.start();
    await stack.await(() => fetch(`http://127.0.0.1:${port}/healthz`));
    const other = new Api(`http://127.0.0.1:${port}`);
    const { operation } = await hung('shared');
    await other.operation(operation);
    const deletion = accepted(await api.delete('shared'));
    expect((await other.operation(operation)).status).toBe('canceled');
    await other.operation(deletion);
    accepted(await api.cancel(deletion));
    expect((await other.operation(deletion)).status).toBe('canceled');

    const still = await client.operation((await hung('still')).operation.id);
    const waiting = other.read(after(still));
    await other.read(after(still, 1));
    expect((await second.stop())!.exitCode).toBe(0);
    expect(await waiting).toEqual(still);
  });
});

describe('the command line', () => {
  test('creates, scales, shows, lists and deletes a cluster', async () => {
    core.cluster('shop', { kubeconfig: 'kind: Config\n' });
    const created = await dogwatch('create', 'shop', '--workers', '3', '--set', 'a.b=c=d', '--wait');
    expect(created).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/succeeded; 3 of 3 nodes ready$/) });
    expect(core.cluster('shop').begun[0].body.parameters).toEqual({ a: { b: 'c=d' } });
    const scaled = await dogwatch('scale', 'shop', '--workers', '13', '--wait', '--json');
    expect(JSON.parse(scaled.stdout)).toMatchObject({ status: 'succeeded', addedWorkers: 10 });
    expect((await dogwatch('status', 'shop')).stdout).toMatch(
      /^shop is running.*default +13 .*scale to 13, attempt 1, succeeded/s,
    );
    await eventually(async () =>
      expect((await dogwatch('list', '--prefix', 'sho')).stdout).toMatch(/^NAME .*\nshop +running +13 .*$/),
    );
    expect((await dogwatch('kubeconfig', 'shop')).stdout).toBe('kind: Config');
    expect((await dogwatch('delete', 'shop', '--wait')).exitCode).toBe(0);
    expect(await dogwatch('status', 'shop')).toMatchObject({ exitCode: 1, stderr: 'error: There is no such cluster.' });
  });

  test('exits with a code for each end, and says what a retry did', async () => {
    const cluster = core.cluster('late', { hangs: true });
    expect((await dogwatch('create', 'late', '--workers', '1', '--core', 'error', '--wait')).exitCode).toBe(3);
    cluster.intercept = () => ({ status: 502 });
    expect(await dogwatch('retry', 'late', '--wait')).toMatchObject({
      exitCode: 5,
      stdout: expect.stringContaining('Retry refused'),
    });
    cluster.intercept = undefined;
    expect(await dogwatch('retry', 'late', '--wait')).toMatchObject({
      exitCode: 3,
      stdout: expect.stringMatching(/Restarted.*attempt 2, error|attempt 2, error.*Restarted/s),
    });
    cluster.finish();
    expect(await dogwatch('retry', 'late', '--wait')).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('Resynced'),
    });

    await hung('dropped');
    const waiting = dogwatch('status', 'dropped', '--wait');
    await new Promise((resolve) => waiting.stdout.once('data', resolve));
    expect((await dogwatch('cancel', 'dropped')).exitCode).toBe(0);
    expect((await waiting).exitCode).toBe(4);
  });

  test("keeps a core's control characters from the terminal", async () => {
    const { cluster, operation } = await failed('noisy');
    cluster.facts = null;
    accepted(await api.retry(operation));
    await eventually(() => expect(cluster.begun).toHaveLength(2));
    cluster.fail('quota', 'no\u001b[2J\r\nroom');
    expect(await dogwatch('status', 'noisy', '--wait')).toMatchObject({
      exitCode: 2,
      stdout: expect.stringMatching(/quota: no \[2J room$/),
    });
  });

  test("prints the server's deadlines in the rule's minutes, and names an API that is not there", async () => {
    const { stdout } = await dogwatch('deadlines', '--add', '10', '--core', 'usual');
    expect(stdout).toMatch(/25 min +slowing +25 min.*35 min +pending +60 min.*45 min +error +105 min/s);
    const url = `http://127.0.0.1:${await getPort()}`;
    expect(await dogwatch('deadlines', '--url', url)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining(`Cannot reach Dogwatch at ${url}`),
    });
  });
});
