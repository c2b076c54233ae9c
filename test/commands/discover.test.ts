// `dogwatch discover`, with no Temporal anywhere.
import { readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { iso, MINUTE } from '../../src/rule/time.js';
import { startSandbox } from '../../src/sandbox/server.js';
import { scratchFolder } from '../support/dev-process.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { MAIN } from '../support/stack.js';

const UP = { ready: true, groups: { web: { ready: 3, total: 3 } } };
const building = (minutes: number, message?: string) => ({
  ready: false,
  groups: { web: { ready: 1, total: 3 } },
  createdAt: iso(Date.now() - minutes * MINUTE),
  message,
});

async function listingCore(keys = {}) {
  const core = await startScriptedCore();
  onTestFinished(core.close);
  return { ...core, config: { type: 'http', url: core.url, features: ['list'], ...keys } };
}

/** Runs in a folder of its own, which holds only the config. */
async function discover(config: object, ...flags: string[]) {
  const cwd = await scratchFolder();
  await writeFile(join(cwd, 'config.yaml'), stringify(config));
  const args = [MAIN, 'discover', '--config', 'config.yaml', ...flags];
  const run = await execa(process.execPath, args, { cwd, env: { FORCE_COLOR: undefined }, reject: false });
  expect(await readdir(cwd)).toEqual(['config.yaml']);
  return run;
}

test('it shows an upgrade as under way, with what holds it up', async () => {
  const core = await listingCore();
  const upgrading = { ...UP, version: 'v1.34.3', desiredVersion: 'v1.35.0', message: 'Machine web-4 has not joined.' };
  core.existing('c-1', upgrading, { tenant: 'acme', name: 'blog' });
  const { stdout } = await discover({ cores: { main: core.config } });
  expect(stdout).toContain(
    'Under way:\n  acme/blog: running. Its upgrade has not finished.\n    Machine web-4 has not joined.',
  );
});

test('it shows the stuck clusters first, with their causes, and only lists the core', async () => {
  const core = await listingCore({ discover: true });
  const short = { ready: true, groups: { web: { ready: 2, total: 3 } }, message: 'A node is gone.' };
  const clusters = [
    core.existing('c-1', UP, { tenant: 'acme', name: 'blog' }),
    core.existing('c-2', short, { tenant: 'acme', name: 'wiki' }),
    core.existing('c-3', building(2, 'Booting.'), { tenant: 'acme', name: 'new' }),
    core.existing('c-4', building(4320, 'No IP address is left.\nMachine web-1 waits.'), {
      tenant: 'zenith',
      name: 'shop',
    }),
  ];
  const { stdout, stderr, exitCode } = await discover({ cores: { main: core.config } });
  expect([exitCode, stderr]).toEqual([0, '']);
  expect(stdout.replace(clusters[3].facts!.createdAt!, 'TIME').split('\n')).toEqual([
    'Stuck:',
    '  zenith/shop: error. Its provision began 3 days ago, at TIME.',
    '    No IP address is left.',
    '    Machine web-1 waits.',
    '',
    'Under way:',
    expect.stringMatching(/^ {2}acme\/new: provisioning\. Its provision began .+ ago, at /),
    '    Booting.',
    '',
    'Degraded:',
    '  acme/wiki: 2 of 3 nodes ready.',
    '    A node is gone.',
    '',
    'TENANT   NAME   STATUS         HEALTH     READY   EXTERNAL ID',
    'zenith   shop   error          degraded   1/3     c-4',
    'acme     new    provisioning   degraded   1/3     c-3',
    'acme     wiki   running        degraded   2/3     c-2',
    'acme     blog   running        ok         3/3     c-1',
    '',
    'The core main lists 4 clusters, 1 stuck. Discovery would adopt 4.',
    'Nothing was changed.',
  ]);
  expect(clusters.flatMap(({ calls }) => calls)).toEqual([]);
});

test('--json has every field, --speed shortens the deadlines, and a delete counts from its own start', async () => {
  const core = await listingCore();
  const young = building(1, 'Waiting.');
  const deletedAt = iso(Date.now());
  core.existing('c-1', young, { name: 'young' });
  core.existing('c-2', { ...building(4320), deleting: true, deletedAt }, { name: 'old' });
  const run = async (...flags) =>
    JSON.parse((await discover({ cores: { main: core.config } }, '--json', ...flags)).stdout);
  expect((await run()).items).toMatchObject([
    { name: 'young', status: 'provisioning', stuck: false },
    { name: 'old', status: 'deleting', unfinished: 'delete', since: deletedAt },
  ]);
  const { items, cores } = await run('--speed', '100');
  expect(cores).toEqual([{ name: 'main', discover: false, problems: [], error: null }]);
  expect(items.find(({ name }) => name === 'young')).toEqual({
    ...{ core: 'main', externalId: 'c-1', tenant: 'default', name: 'young', listedName: 'young', note: null },
    ...{ status: 'error', stuck: true, health: 'degraded', ready: 1, wanted: 3 },
    ...{ unfinished: 'provision', since: young.createdAt, cause: 'Waiting.' },
  });
});

test("it reports renamed, skipped and malformed clusters, and needs no token's secret", async () => {
  const [first, second] = [await listingCore(), await listingCore()];
  first.existing('c-1', UP, { tenant: 'acme', name: 'shop' });
  first.existing('c-2', UP, { tenant: 'acme', name: 'My Blog' });
  first.existing('c-3', UP, { name: 'stray' });
  first.existing('c-4', { ready: 'maybe' } as any, { tenant: 'acme', name: 'odd' });
  second.existing('c-1', UP, { tenant: 'acme', name: 'shop' });
  const tokens = [{ name: 'portal', role: 'operator', tokenEnv: 'NOT_SET_ANYWHERE' }];
  const { stdout, exitCode } = await discover({ tokens, cores: { first: first.config, second: second.config } });
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/"My Blog" \(id c-2\) becomes acme\/my-blog-\w{8}\. Its own name is no DNS label\./);
  expect(stdout).toMatch(/"shop" \(id c-1\) becomes acme\/shop-\w{8}\. Its own name is taken\./);
  expect(stdout).toMatch(/Skipped:\n {2}"stray" \(id c-3\)\. .*cores\.first\.defaultTenant/);
  expect(stdout).toMatch(/Left out of the list:\n {2}first: .*c-4/);
  expect(stdout).toContain('Discovery is off. With "discover: true" under cores.first, it would adopt 2.');
});

test("a core's control characters reach the terminal neither in text nor in JSON", async () => {
  const core = await listingCore();
  const noise = 'a\x1b[2J\x9b2J\r\x07b';
  core.existing('c-1', building(4320, noise), { tenant: noise, name: noise });
  const config = { tokens: [{ name: 'a', role: 'viewer', tokenEnv: 'A' }], cores: { main: core.config } };
  const [text, json] = [await discover(config), await discover(config, '--json')];
  expect(text.stdout).toContain('a [2J 2J b');
  expect(JSON.parse(json.stdout).items[0].listedName).toBe(noise);
  expect((text.stdout + json.stdout).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
});

test('a list that fails exits with 1 and hides no other core, and so does a config with nothing to list', async () => {
  const [good, bad] = [await listingCore(), await listingCore()];
  good.existing('c-1', UP, { name: 'shop' });
  bad.lists.intercept = () => ({ status: 502 });
  const config = { cores: { plain: { type: 'http', url: good.url }, good: good.config, bad: bad.config } };
  const all = await discover(config);
  expect(all).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('The core good lists 1 cluster,') });
  expect(all.stdout).not.toContain('The core bad');
  expect(all.stderr).toMatch(/^The core plain cannot list .*\nerror: The core bad could not be listed: .*502/);
  expect(await discover(config, '--core', 'good')).toMatchObject({ exitCode: 0, stderr: '' });
  for (const [name, message] of [
    ['plain', 'error: The core plain cannot list its clusters, because "list" is not among its features.'],
    ['other', 'error: --core: must be one of plain, good, bad.'],
  ]) {
    expect(await discover(config, '--core', name)).toMatchObject({ exitCode: 1, stdout: '', stderr: message });
  }
});

test('it lists the sandbox of a data folder, and creates no folder for an empty one', async () => {
  const config = { cores: { demo: { type: 'sandbox' } } };
  expect((await discover(config)).stdout).toContain('The core demo lists 0 clusters');

  const dataDir = await scratchFolder();
  const logger = pino({ level: 'silent' });
  const sandbox = await startSandbox({ dataDir, speed: 1, host: '127.0.0.1', port: 0, logger });
  onTestFinished(sandbox.close);
  expect((await fetch(`${sandbox.url}/clusters/shop/create?tenant=acme&workers=2`, { method: 'POST' })).ok).toBe(true);
  expect((await discover(config, '--data-dir', dataDir)).stdout).toMatch(/^acme +shop /m);
});
