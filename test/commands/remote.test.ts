// The commands that are clients of the API, and a second API process, on the real product.
import { resolve } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { accepted, Api, eventually } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, core, hung, failed } = await useScriptedStack({
  cores: (url) => ({
    usual: { type: 'http', url, timeouts: { scale: { slowing: '10m', pending: '20m', error: '30m' } } },
    concurrent: { type: 'http', url, features: ['concurrent-groups'] },
  }),
});

function dogwatch(...args: string[]) {
  const env = { DOGWATCH_URL: api.url, DOGWATCH_TOKEN: undefined, FORCE_COLOR: undefined };
  return execa(process.execPath, [resolve('dist/cli/main.js'), ...args], { env, reject: false });
}

describe('two API processes', () => {
  const after = ({ id, revision }, wait = 60) => `/v1/operations/${id}?after=${revision}&wait=${wait}`;

  test('a client sees its own write through another API process, which answers its waiters when it stops', async () => {
    const port = await reservePort();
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

    const still = await api.until((await hung('still')).operation, { progress: { total: 3 } });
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

  test('creates several groups, shows every unfinished operation, and retries or cancels one by its group', async () => {
    const cluster = core.cluster('mixed', { reports: ['failures'] });
    const groups = ['--group', 'web=2', '--group', 'gpu=1,min=1,max=8'];
    expect((await dogwatch('create', 'mixed', ...groups, '--core', 'concurrent', '--wait')).exitCode).toBe(0);
    cluster.hangs = true;
    const web = accepted(await api.scale('mixed', { group: 'web', workers: 4 }));
    const gpu = accepted(await api.scale('mixed', { group: 'gpu', workers: 6 }));
    await eventually(() => expect(cluster.begun).toHaveLength(3));
    const refusal = async (...args: string[]) => {
      const { exitCode, stderr } = await dogwatch(...args);
      expect(exitCode).toBe(1);
      return stderr;
    };
    expect(await refusal('retry', 'mixed')).toMatch(/nothing to retry.*--group web.*--group gpu/);

    cluster.fail('quota', 'No GPU is left.', cluster.tokenOn('gpu'));
    await eventually(async () => expect((await api.cluster('mixed')).status).toBe('failed'));
    expect((await dogwatch('status', 'mixed')).stdout).toMatch(
      /^mixed is failed.*\ngpu +\d+ +1 +8 .*gpu to 6, attempt 1, failed.*retry mixed --group gpu.*web to 4, attempt 1, processing/s,
    );
    expect(await refusal('cancel', 'mixed')).toBe(
      'error: Say which operation of mixed to cancel: scale of gpu to 6, failed (--group gpu); scale of web to 4, processing (--group web).',
    );
    expect(await refusal('cancel', 'mixed', '--group', 'db')).toContain('nothing to cancel in group db');

    expect(JSON.parse((await dogwatch('retry', 'mixed', '--json')).stdout).id).toBe(gpu.id);
    await api.until(gpu, { attempt: 2 });
    expect((await dogwatch('status', 'mixed')).stdout).toMatch(/ failed +core +- +quota: No GPU is left\.\n/);

    const waiting = dogwatch('status', 'mixed', '--wait');
    await new Promise((resolve) => waiting.stdout.once('data', resolve));
    expect((await dogwatch('cancel', 'mixed', '--group', 'gpu')).exitCode).toBe(0);
    expect((await api.operation(web)).status).toBe('processing');
    cluster.finish({ token: cluster.tokenOn('web') });
    expect(await waiting).toMatchObject({
      exitCode: 4,
      stdout: expect.stringContaining('web to 4, attempt 1, succeeded'),
    });
  });

  test.each([
    [[], 'Pass --workers <n>, or --group'],
    [['--workers', '1', '--group', 'web=1'], 'cannot be used with'],
    [['--group', 'web'], 'It must look like web=3.'],
    [['--group', 'web=1,mix=2'], 'Only min=N, max=N and autoscaled'],
    [['--group', 'web=1', '--group', 'gpu=9,max=8'], '--group gpu: workers: 9 is outside'],
    [['--workers', '9', '--max', '8'], '--workers: 9 is outside'],
  ])('refuses a create with %j', async (flags, message) => {
    expect(await dogwatch('create', 'odd', ...flags)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining(message),
    });
  });

  test('shows the real counts and health after a refresh, and a scale says what it really does', async () => {
    await api.provision({ name: 'drifted', workers: 5 });
    const cluster = core.cluster('drifted');
    cluster.resize('default', 20, { ready: 18 });
    expect((await dogwatch('refresh', 'drifted')).stdout).toMatch(
      /\nIts health is degraded: 18 of 20 nodes ready, read at \S+Z .*\ndefault +20 +0 +5000 +18 /s,
    );
    await eventually(async () =>
      expect((await dogwatch('list', '--prefix', 'drifted')).stdout).toMatch(
        /\ndrifted +running +20 .* 18 +degraded +\S+Z$/,
      ),
    );
    const scale = (expected: string) =>
      dogwatch('scale', 'drifted', '--workers', '6', '--expected-workers', expected, '--wait');
    expect(await scale('5')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('is 20, not 5') });
    expect(await scale('20')).toMatchObject({
      exitCode: 0,
      stderr: 'The group has 20 nodes, 18 of them ready, so this removes 14.',
    });

    cluster.intercept = () => ({ status: 502 });
    expect((await dogwatch('refresh', 'drifted')).stdout).toMatch(
      /health is unknown: 6 of 6 .*The core could not be read/,
    );
    expect((await dogwatch('scale', 'drifted', '--workers', '7')).stderr).toMatch(
      /^The core could not be read\..*adds 1\./,
    );
  });

  test('says that a canceled attempt is still stopping, and can wait until it has stopped', async () => {
    const { cluster } = await hung('stubborn');
    cluster.intercept = ({ verb }) => (verb === 'stop' ? { status: 502 } : undefined);
    expect((await dogwatch('cancel', 'stubborn', '--group', 'default')).stderr).toContain(
      'provision, provisioning (no --group)',
    );
    const canceling = dogwatch('cancel', 'stubborn', '--wait');
    await new Promise((resolve) => canceling.stdout.once('data', resolve));
    await eventually(async () => expect((await dogwatch('status', 'stubborn')).stdout).toContain('still stopping'));
    cluster.intercept = undefined;
    const { exitCode, stdout } = await canceling;
    expect(exitCode).toBe(0);
    expect(stdout.split('\n').at(0)).toContain('still stopping');
    expect(stdout.split('\n').at(-1)).not.toContain('still stopping');
    expect(cluster.log.at(-1)).toMatch(/^stop /);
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
    const url = `http://127.0.0.1:${await reservePort()}`;
    expect(await dogwatch('deadlines', '--url', url)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining(`Cannot reach Dogwatch at ${url}`),
    });
  });
});
