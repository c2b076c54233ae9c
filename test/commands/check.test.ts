import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import express from 'express';
import { pino } from 'pino';
import { afterAll, describe, expect, test } from 'vitest';
import { contractChecks } from '../../src/cores/conformance/checks.js';
import { startSandbox } from '../../src/sandbox/server.js';
import { eventually } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { createStack } from '../support/stack.js';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

const stack = await createStack();
const logger = pino({ level: 'silent' });
const sandbox = await startSandbox({ dataDir: stack.dir, speed: 1200, host: '127.0.0.1', port: 0, logger });
afterAll(() => sandbox.close().then(stack.close));

const main = { type: 'http', url: sandbox.url };
const [file, dataDir] = [join(stack.dir, 'check.yaml'), join(stack.dir, 'untouched')];

async function launch(config: object, args: string[] = [], env = {}) {
  await writeFile(file, JSON.stringify(config));
  const command = [MAIN, 'check', '--config', file, '--data-dir', dataDir, ...args];
  const options = { env: { TEMPORAL_ADDRESS: stack.address, ...env }, extendEnv: false, reject: false };
  return { child: execa(process.execPath, command, options) };
}

async function check(...args: Parameters<typeof launch>) {
  const { exitCode, stdout, stderr } = await (await launch(...args)).child;
  return { exitCode, stdout, stderr, lines: stdout.split('\n') };
}

const matching = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

const retain = (period: string) => stack.cli('operator', 'namespace', 'update', '--retention', period);

async function existingClusters() {
  const { items }: any = await (await fetch(`${sandbox.url}/clusters`)).json();
  return items.filter(({ exists }) => exists);
}

describe('--conformance, with no Temporal', () => {
  const config = { pollInterval: '50ms', cores: { main } };
  const upgrading = { ...config, cores: { main: { ...main, features: ['upgrade'] } } };
  const fate = (fates) => ['--conformance', '--parameters', JSON.stringify({ sandbox: fates })];

  test('a core that keeps the contract passes every check, and no cluster is left behind', async () => {
    const { exitCode, stdout, lines } = await check(config, ['--conformance']);
    expect(exitCode, stdout).toBe(0);
    expect(stdout).toMatch(/builds a real cluster on main.*deletes it/);
    expect(lines).toEqual(expect.arrayContaining(contractChecks().map(({ name }) => `ok    ${name}`)));
    expect(stdout).not.toContain('concurrent-groups');
    expect(await existingClusters()).toEqual([]);
  });

  test('a declared feature is tested, and so is a failure if parameters cause one', async () => {
    const cores = { main: { ...main, features: ['upgrade', 'groups', 'list', 'concurrent-groups'] } };
    const flags = ['--upgrade-to', 'v1.35.0', '--group-parameters', '{"machine": "large"}'];
    const failing = ['--failing-parameters', '{"sandbox": {"provision": "fail"}}'];
    const { exitCode, stdout } = await check({ ...config, cores }, ['--conformance', ...flags, ...failing]);
    expect(exitCode, stdout).toBe(0);
    expect(stdout.match(/^ok {4}concurrent-groups: /gm)).toHaveLength(2);
    expect(stdout.match(/^ok {4}list: /gm)).toHaveLength(3);
    expect(stdout.match(/^ok {4}groups: /gm)).toHaveLength(7);
    expect(stdout.match(/^ok {4}upgrade: /gm)).toHaveLength(3);
    expect(stdout).not.toMatch(/not tested|nothing shows/);
    expect(stdout).toMatch(/^ok {4}a provision that cannot succeed.*quota-exceeded/m);
    expect(await existingClusters()).toEqual([]);
  });

  test('a core that declares upgrade gets a warning if no version is given, before anything is built', async () => {
    const { stdout } = await check(upgrading, fate({ provision: 'fail' }));
    expect(stdout).toMatch(/^WARN {2}upgrade: not tested. Add --upgrade-to.*\nok {4}a cluster that was never started/m);
  });

  test('a readOnly core is refused', async () => {
    const { exitCode, stdout, stderr } = await check({ cores: { main: { ...main, readOnly: true } } }, [
      '--conformance',
    ]);
    expect(exitCode).toBe(1);
    expect(stderr).toContain('the core "main" is readOnly');
    expect(stdout).not.toContain('core main');
  });

  test('a core that forgets a stopped token fails that check, and its cluster is deleted', async ({
    onTestFinished,
  }) => {
    const forgetful = express()
      .delete('/*path', (_request, response) => void response.sendStatus(204))
      .use(express.json(), async ({ method, url, body }, response) => {
        const headers = { 'content-type': 'application/json' };
        const reply = await fetch(sandbox.url + url, { method, headers, body: body && JSON.stringify(body) });
        response.status(reply.status).send(await reply.text());
      })
      .listen(0, '127.0.0.1');
    onTestFinished(() => void forgetful.close());
    await once(forgetful, 'listening');
    const url = `http://127.0.0.1:${(forgetful.address() as AddressInfo).port}`;
    const { exitCode, stdout } = await check({ ...config, cores: { main: { type: 'http', url } } }, ['--conformance']);
    expect(exitCode).toBe(1);
    expect(stdout).toMatch(/^FAIL {2}a provision whose token was stopped first never starts: .*should be absent/m);
    expect(stdout).toMatch(/^ok {4}clean-up/m);
    expect(await existingClusters()).toEqual([]);
  });

  test('a scale that exceeds the time limit fails its check, and the cluster is deleted', async () => {
    const { exitCode, stdout } = await check(config, [...fate({ scale: 'hang' }), '--time-limit', '3s']);
    expect(exitCode).toBe(1);
    expect(stdout).toMatch(/^FAIL {2}a scale up reaches its target: After 3 s, .*waiting for IP addresses$/m);
    expect(await existingClusters()).toEqual([]);
  });

  test('Ctrl-C deletes the cluster, also when it arrives twice', async () => {
    const { child } = await launch(config, fate({ provision: 'hang' }));
    await eventually(async () => expect(await existingClusters()).toHaveLength(1));
    child.kill('SIGINT');
    child.kill('SIGINT');
    expect(await child).toMatchObject({ exitCode: 130, stdout: expect.stringMatching(/ok {4}clean-up/) });
    expect(await existingClusters()).toEqual([]);
  });

  test('a cluster that cannot be deleted is named', async () => {
    const { exitCode, lines } = await check(config, fate({ provision: 'fail', delete: 'fail' }));
    const [{ id, name }] = await existingClusters();
    expect(exitCode).toBe(1);
    expect(lines.at(-1)).toMatch(new RegExp(`^FAIL  clean-up: .*Delete ${name} \\(id ${id}\\)`));
  });

  test.each([
    [{}, ['--conformance'], 'needs a --config that names your core'],
    [{ cores: { main, other: main } }, ['--conformance'], 'with --core: main, other.'],
    [config, ['--conformance', '--core', 'mian'], 'with --core: main.'],
    [config, ['--conformance', '--parameters', '[]'], 'must be a JSON object'],
    [config, ['--conformance', '--time-limit', '20'], 'must be a duration with a unit'],
    [config, ['--conformance', '--upgrade-to', '1.35'], '"upgrade", which the core "main" does not declare'],
    [upgrading, ['--conformance', '--upgrade-to', 'latest'], 'must be a Kubernetes version'],
    [upgrading, ['--conformance', '--cluster-version', '1.35', '--upgrade-to', 'v1.35.0'], 'must be later'],
    [config, ['--conformance', '--group-parameters', '{}'], '"groups", which the core "main" does not declare'],
    [config, ['--core', 'main', '--upgrade-to', '1.35'], 'need --conformance: --core, --upgrade-to.'],
    [config, ['--failing-parameters', '{}'], 'need --conformance'],
    [config, ['--for', 'console'], 'Allowed choices are api, worker'],
  ])('%#: bad arguments are refused before anything is built', async (config, args, cause) => {
    const { exitCode, stdout, stderr } = await check(config, args);
    expect({ exitCode, stderr }).toEqual({ exitCode: 1, stderr: expect.stringContaining(cause) });
    expect(stdout).not.toContain('builds');
  });
});

describe('dogwatch check, as each part of a deployment comes up', () => {
  test('each part that is down gets a line with its fix, and the other parts are still checked', async () => {
    const down = { type: 'http', url: `http://127.0.0.1:${await reservePort()}` };
    const cores = { down, locked: { ...main, tokenEnv: 'CORE_TOKEN' }, main, demo: { type: 'sandbox' } };
    expect(await check({ cores })).toMatchObject({
      exitCode: 1,
      lines: matching(
        /^ok {4}config: .*check.yaml is valid$/,
        /^FAIL {2}Temporal: .*does not answer.*TEMPORAL_ADDRESS/,
        /^FAIL {2}core down: .*ECONNREFUSED.*check the url/,
        /^FAIL {2}core locked: .*CORE_TOKEN is not set/,
        /^ok {4}core main: .*answers 404 .*--conformance proves the path$/,
        /^ok {4}core demo: .*simulates/,
      ),
    });
  });

  test("a 404 page is a warning, because it may be the core's own, and any other page is a failure", async ({
    onTestFinished,
  }) => {
    const server = express()
      .use('/sign-in', (_request, response) => void response.send('<html>Sign in</html>'))
      .listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const { lines } = await check({ cores: { lost: { ...main, url }, gated: { ...main, url: `${url}/sign-in` } } });
    expect(lines.slice(2)).toEqual(
      matching(
        /^WARN {2}core lost: .*404 with an HTML page.*--conformance/,
        /^FAIL {2}core gated: .*200 with an HTML page/,
      ),
    );
  });

  test('a command core and a Cluster API core each have a line, with the fix for what is missing', async () => {
    const kubeconfig = {
      clusters: [{ name: 'it', cluster: { server: `https://127.0.0.1:${await reservePort()}` } }],
      users: [{ name: 'it', user: { token: 's3cret' } }],
      contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
      'current-context': 'it',
    };
    await writeFile(join(stack.dir, 'mgmt.yaml'), JSON.stringify(kubeconfig));
    const tool = { type: 'command', start: [process.execPath], observe: [process.execPath] };
    const capi = { type: 'cluster-api', kubeconfig: './mgmt.yaml', clusterClass: 'quick' };
    const cores = {
      tool,
      missing: { ...tool, start: ['./apply.sh'] },
      capi,
      other: { ...capi, context: 'other' },
    };
    const { lines, stdout } = await check({ cores });
    expect(lines.slice(2)).toEqual(
      matching(
        /^ok {4}core tool: its programs/,
        /^FAIL {2}core missing: .*apply.sh is missing.*Fix the path/,
        /^FAIL {2}core capi: .*ECONNREFUSED.*Check that it runs/,
        /^FAIL {2}core other: .*no context "other" with a server. Set `context`/,
      ),
    );
    expect(stdout).not.toContain('s3cret');
    expect(existsSync(dataDir)).toBe(false);
  });

  test("a bad config has a line for each error, and Temporal's namespace is still checked", async () => {
    await stack.startTemporal();
    expect(await check({ sped: 2, pollInterval: 5 }, [], { TEMPORAL_NAMESPACE: 'ours' })).toMatchObject({
      exitCode: 1,
      lines: matching(/^FAIL.*pollInterval: must be/, /^FAIL.*sped: unknown key/, /^FAIL.*no namespace "ours". Create/),
    });
  });

  test('an empty namespace lacks the attributes and a Temporal worker, and the check changes nothing', async () => {
    const { lines } = await check({});
    expect(lines.slice(1, 4)).toEqual(matching(/^ok/, /^FAIL {2}search attributes/, /^FAIL {2}Temporal worker/));
    expect(await stack.cli('operator', 'search-attribute', 'list')).not.toContain('Dogwatch');
    expect(await stack.cli('workflow', 'count')).toContain('Total: 0');
    expect(existsSync(dataDir)).toBe(false);
  });

  test('72 hours of retention are a warning that says what is lost', async () => {
    await stack.start();
    await retain('72h');
    await eventually(async () => {
      const { exitCode, stdout } = await check({});
      expect(stdout).toMatch(/^WARN {2}retention: .*only 3 days.*the report.*Idempotency-Key.*--retention 30d/m);
      expect(exitCode).toBe(0);
    });
  });

  test('--for checks only the secrets and the issuer that one process needs', async () => {
    const closed = `http://127.0.0.1:${await reservePort()}`;
    const config = {
      cores: { main },
      tokens: [{ name: 'portal', role: 'operator', tokenEnv: 'PORTAL' }],
      webhooks: [{ url: closed, secretEnv: 'HOOK' }],
    };
    const [worker, api] = [{ HOOK: 'c2VjcmV0' }, { PORTAL: 'token' }];
    const failures = async (...args: Parameters<typeof check>) => {
      const { exitCode, lines, stdout } = await check(...args);
      const failed = lines.filter((line) => line.startsWith('FAIL'));
      expect([exitCode, stdout]).toEqual([failed.length > 0 ? 1 : 0, expect.stringMatching(/^ok {4}core main/m)]);
      return failed;
    };
    const oidc = { issuer: closed, audience: 'dogwatch' };
    expect(await failures({ ...config, oidc }, ['--for', 'worker'], worker)).toEqual([]);
    expect(await failures(config, ['--for', 'api'], api)).toEqual([]);
    expect(await failures({ ...config, oidc }, ['--for', 'api'], worker)).toEqual(matching(/PORTAL.*empty$/, /oidc/));
    expect(await failures(config)).toEqual(matching(/PORTAL is not set.*--for worker/, /HOOK is not set.*--for api/));
  });

  test('a complete deployment passes, until its Temporal worker dies', async () => {
    await retain('30d');
    const passed = { exitCode: 0, lines: matching(...Array(5).fill(/^ok/)) };
    await eventually(async () => expect(await check({ cores: { main } })).toMatchObject(passed));
    await stack.worker.kill();
    const { exitCode, lines } = await check({ cores: { main } });
    expect(exitCode).toBe(1);
    expect(lines.filter((line) => !line.startsWith('ok'))).toEqual(
      matching(/^FAIL {2}Temporal worker: .*dogwatch worker/),
    );
  });
});
