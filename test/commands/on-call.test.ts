// What on-call does from a terminal, with the role support: a retry of many operations, logs, and filtered lists.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { pino } from 'pino';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { Dogwatch, retryAll, tallyOf } from '../../src/client/index.js';
import { startSandbox } from '../../src/sandbox/server.js';
import { accepted, Api, eventually } from '../support/api.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { createStack, MAIN } from '../support/stack.js';

const dataDir = await mkdtemp(join(tmpdir(), 'dogwatch-on-call-'));
const sandbox = await startSandbox({
  dataDir,
  speed: 1200,
  host: '127.0.0.1',
  port: 0,
  logger: pino({ level: 'silent' }),
});
const scripted = await startScriptedCore();
const stack = await createStack({
  env: { PORTAL: 'portal', DESK: 'desk', VIEWER: 'viewer', ACME: 'acme' },
  config: {
    pollInterval: '500ms',
    syncInterval: 'off',
    cores: {
      main: { type: 'http', url: sandbox.url, features: ['logs'] },
      brief: { type: 'http', url: sandbox.url, timeouts: { provision: { slowing: '4s', pending: '4s', error: '4s' } } },
      scripted: { type: 'http', url: scripted.url },
    },
    tokens: [
      { name: 'portal', tenant: '*', role: 'operator', tokenEnv: 'PORTAL', requestsPerMinute: 100_000 },
      { name: 'desk', tenant: '*', role: 'support', tokenEnv: 'DESK' },
      { name: 'viewer', tenant: '*', role: 'viewer', tokenEnv: 'VIEWER' },
      { name: 'customer', tenant: 'acme', role: 'operator', tokenEnv: 'ACME' },
    ],
  },
});
afterAll(async () => {
  await stack.close();
  await Promise.all([sandbox.close(), scripted.close()]);
  await rm(dataDir, { recursive: true, force: true });
});
await stack.start();
const portal = new Api(stack.http.url, { authorization: 'Bearer portal' });

function dogwatch(line: string, variables: Record<string, string> = {}) {
  const unset = { DOGWATCH_TENANT: undefined, DOGWATCH_ACTOR: undefined, FORCE_COLOR: undefined };
  const env = { ...unset, DOGWATCH_URL: stack.http.url, DOGWATCH_TOKEN: 'desk', ...variables };
  const run = execa(process.execPath, [MAIN, ...line.split(' ')], { env, reject: false, all: true });
  onTestFinished(() => void run.kill());
  let output = '';
  run.all.on('data', (chunk) => (output += chunk));
  return Object.assign(run, { prints: (text: string) => eventually(() => expect(output).toContain(text)) });
}

const listed = async (filters = '') =>
  JSON.parse((await dogwatch(`retry --all --dry-run --json${filters}`)).stdout).items;
const untilListed = (query: string, count: number) =>
  eventually(async () => expect((await portal.read(`/v1/operations?limit=100&${query}`)).items).toHaveLength(count));
const create = async (tenant: string, name: string, core: string, provision?: string) =>
  accepted(await portal.forTenant(tenant).create({ name, core, workers: 3, parameters: { sandbox: { provision } } }));

test('40 operations of four tenants are retried, also twice at once and again, and nothing starts twice', async () => {
  for (const tenant of ['acme', 'blue', 'coral', 'zenith']) {
    for (let index = 0; index < 5; index += 1) {
      await create(tenant, `lost-${index}`, 'brief', 'lost-sync');
      await create(tenant, `broken-${index}`, 'main', 'fail');
    }
  }
  await untilListed('status=error,failed', 40);
  const stalled = await listed();
  expect(stalled).toHaveLength(40);
  expect(await listed(' --status error --kind provision --since 1h --tenant blue')).toHaveLength(5);
  expect(await listed(' --core main --cluster broken-1')).toHaveLength(4);
  expect(await listed(' --until 1h')).toEqual([]);
  expect((await dogwatch('retry --all --dry-run')).stdout).toMatch(/^TENANT .*would retry 40 operations of 4 tenants/s);
  expect((await dogwatch('list --status failed,error --core brief --tenant blue')).stdout).toMatch(
    /^NAME .*(\nlost-\d +error .*){5}$/,
  );
  expect((await dogwatch('list --health ok')).stderr).toBe('No cluster matches.');

  // A tenant's own token reaches only that tenant.
  const first = await dogwatch('retry --all --interval 0s', { DOGWATCH_TOKEN: 'acme' });
  expect(first.exitCode, first.all).toBe(0);
  expect(first.stdout).toMatch(/\n\[10\/10\] acme\/.*\n\n5 resynced, 5 restarted, 0 refused\.$/);
  const both = await Promise.all([1, 2].map(() => dogwatch('retry --all --interval 20ms --json')));
  for (const { exitCode, stdout } of both) {
    const problems = JSON.parse(stdout).items.filter(({ outcome }) => outcome === 'refused' || outcome === 'unknown');
    expect([exitCode, problems.map(({ message }) => message)]).toEqual([0, []]);
  }
  await untilListed('status=succeeded', 40);

  expect(await dogwatch('retry --all')).toMatchObject({ exitCode: 0, stderr: expect.stringMatching(/^No operation/) });
  const desk = new Dogwatch({ url: stack.http.url, token: 'desk' });
  expect(tallyOf(await retryAll(desk, stalled, { intervalMs: 0 }))).toMatchObject({ skipped: 40 });
  const { items }: any = await (await fetch(`${sandbox.url}/clusters`)).json();
  expect(
    items.map(({ name, attempts }) => `${name.slice(0, -2)}: ${attempts.map(({ state }) => state)}`).sort(),
  ).toEqual([...Array(20).fill('broken: failed,finished'), ...Array(20).fill('lost: finished')]);
});

test('a refusal stops no other retry and ends with its reason, and Ctrl-C gives the tally so far', async () => {
  const clusters = [];
  for (const name of ['dark', 'fine']) {
    const cluster = scripted.cluster(name, { hangs: true });
    const operation = await create('acme', name, 'scripted');
    await eventually(() => expect(cluster.begun).toHaveLength(1));
    cluster.fail();
    await portal.forTenant('acme').until(operation, 'failed');
    clusters.push(cluster);
  }
  clusters[0].intercept = () => ({ status: 502 });
  await untilListed('core=scripted&status=failed', 2);

  const slow = dogwatch('retry --all --core scripted --interval 1h');
  await slow.prints('[1/2] acme/dark, provision: refused');
  slow.kill('SIGINT');
  expect(await slow).toMatchObject({ exitCode: 130, stdout: expect.stringMatching(/ 1 refused, 1 not tried\.$/) });
  expect(clusters[1].begun).toHaveLength(1);

  const { exitCode, stdout } = await dogwatch('retry --all --core scripted', { DOGWATCH_ACTOR: 'Zoë' });
  expect(exitCode).toBe(5);
  expect(stdout).toMatch(/\nRefused: .*502.*\n {2}acme\/dark, provision\n0 resynced, 1 restarted, 1 refused\.$/);
  await dogwatch('cancel fine --tenant acme --actor Ann', { DOGWATCH_ACTOR: 'Zoë' });
  await untilListed('cluster=fine&status=canceled', 1);
  expect((await dogwatch('status fine --tenant acme')).stdout).toMatch(
    / BY +ACTOR .* restarted +desk +Zoë .* canceled +desk +Ann /s,
  );
});

test('a log is followed through an outage and a restart to the end, and each line is printed once', async () => {
  const operation = await create('blue', 'noisy', 'main', 'fail');
  const following = dogwatch('logs noisy --tenant blue --follow');
  await following.prints('attempt 1, failed, waiting for a retry or a cancel');
  await stack.api.kill();
  await following.prints('Still following.');
  await stack.start();
  accepted(await portal.forTenant('blue').retry(operation));
  const { exitCode, stdout, stderr } = await following;
  expect([exitCode, stderr]).toEqual([0, expect.stringMatching(/attempt 2, succeeded$/)]);

  await untilListed('cluster=noisy&status=succeeded', 1);
  const [first, last] = [
    await dogwatch('logs noisy --tenant blue --attempt 1'),
    await dogwatch('logs noisy --tenant blue'),
  ];
  expect([first.stdout, last.stdout]).toEqual([expect.stringContaining('ERROR'), expect.stringMatching(/finished$/)]);
  expect((await dogwatch('status noisy --tenant blue')).stdout).toContain(`\nAt the core: ${sandbox.url}/clusters/`);
  expect(stdout).toBe(`${first.stdout}\n${last.stdout}`);
  expect(JSON.parse((await dogwatch('logs noisy --tenant blue --json')).stdout)).toEqual({
    operation: operation.id,
    attempt: 2,
    log: `${last.stdout}\n`,
  });
});

test.each([
  ['logs dark', 'acme', 'This command is only for staff'],
  ['logs dark --follow', 'acme', 'This command is only for staff'],
  ['logs dark --tenant acme --follow', 'desk', 'The core "scripted" lacks the feature "logs".'],
  ['logs dark --tenant acme --attempt 2', 'desk', '--attempt: the last attempt is 1.'],
  ['logs dark --tenant acme --group gpu', 'desk', 'knows of no scale of group gpu on dark.'],
  ['retry --all', 'viewer', "needs the role support or operator, but the token's role is viewer."],
  ['delete dark --tenant acme', 'desk', "needs the role operator, but the token's role is support."],
  ['list', 'wrong', 'DOGWATCH_TOKEN was not accepted. That token is not known.'],
  ['list --status error,stuck', 'desk', 'or several of them with commas'],
  ['retry --all --tenant acme --tenant blue', 'desk', '--tenant takes one value.'],
  ['list --core main --core brief', 'desk', '--core takes one value.'],
  ['logs dark --tenant acm', 'desk', 'To reach dark, use --tenant acme.'],
  ['retry', 'desk', 'Name a cluster, or pass --all.'],
  ['retry dark --all', 'desk', '--all takes no name.'],
  ['retry dark --dry-run', 'desk', 'These flags need --all: --dry-run.'],
  ['retry --all --status pending', 'desk', 'must be one of failed, error'],
  ['retry --all --since 1h --until 2h', 'desk', '--since must be earlier than --until.'],
])('refuses "%s" with the token %s', async (line, DOGWATCH_TOKEN, message) => {
  expect(await dogwatch(line, { DOGWATCH_TOKEN })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(message),
  });
});

test('an empty list says if its core is unknown, or if supervision has stopped', async () => {
  const lines = ['list --core mian', 'retry --all --dry-run --core mian'];
  for (const line of lines)
    expect((await dogwatch(line)).stderr).toMatch(/^warning: There is no core "mian"\. .* main,/);
  await stack.worker.kill();
  await eventually(async () => expect((await portal.get('/readyz')).status).toBe(503));
  for (const line of lines) expect((await dogwatch(line)).stderr).toMatch(/^warning: Supervision has stopped/);
  expect(await dogwatch('retry --all')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/Nothing was retried/),
  });
});
