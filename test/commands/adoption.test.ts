// Tenants, adopt and forget on the command line, on the real product.
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { iso, MINUTE } from '../../src/rule/time.js';
import { eventually } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { createStack, MAIN } from '../support/stack.js';

const [core, watched] = [await startScriptedCore(), await startScriptedCore()];
const cores = {
  main: { type: 'http', url: core.url },
  watched: { type: 'http', url: watched.url, features: ['list'], discover: true, readOnly: true },
};
const stack = await createStack({ config: { pollInterval: '300ms', cores }, env: { STAFF: 'staff', ACME: 'acme' } });
afterAll(() => stack.close().finally(() => [core, watched].map(({ close }) => close())));
await stack.start();

const UP = { ready: true, groups: { web: { ready: 3, total: 3 } } };

function commandLine(variables: Record<string, string> = {}) {
  const unset = { DOGWATCH_TOKEN: undefined, DOGWATCH_TENANT: undefined, FORCE_COLOR: undefined };
  const env = { ...unset, DOGWATCH_URL: stack.http.url, ...variables };
  return (...args: string[]) => execa(process.execPath, [MAIN, ...args], { env, reject: false });
}
const dogwatch = commandLine();
const refusal = (stderr: string | RegExp) => ({ exitCode: 1, stderr: expect.stringMatching(stderr) });

/** Resolves once the lists have the cluster. */
async function adopted(tenant: string, name: string) {
  const externalId = randomUUID();
  const cluster = core.existing(externalId, structuredClone(UP));
  const api = stack.http.forTenant(tenant);
  expect((await api.adopt(name, { externalId })).status).toBe(201);
  await eventually(async () => expect((await api.read(`/v1/clusters?prefix=${name}`)).items).toHaveLength(1));
  return cluster;
}

test('a cluster is adopted, shown and forgotten, and the core is only read', async () => {
  const cluster = core.existing('eu/Shop 1', { ...UP, groups: { 'GPU\x1b[2J pool': UP.groups.web } });
  const adopt = (id: string) => dogwatch('adopt', 'shop', '--external-id', id, '--tenant', 'acme');
  expect(await adopt('..')).toMatchObject(refusal('--external-id: must not be'));
  expect(await adopt('nothing')).toMatchObject(refusal('has no cluster with the id "nothing".$'));
  expect(await adopt('eu/Shop 1')).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(
      /^shop is running, on the core main, which knows it as eu\/Shop 1\..*\nGPU \[2J pool +3 /s,
    ),
  });
  const asAcme = commandLine({ DOGWATCH_TENANT: 'acme' });
  expect(JSON.parse((await asAcme('status', 'shop', '--json')).stdout).externalId).toBe('eu/Shop 1');
  expect((await asAcme('forget', 'shop')).stdout).toBe('Dogwatch has forgotten shop. Nothing was deleted at the core.');
  expect(await asAcme('status', 'shop')).toMatchObject(refusal('^error: There is no such cluster.$'));
  expect(new Set(cluster.calls.map(({ verb }) => verb))).toEqual(new Set(['observe']));
});

test("no command picks a tenant by itself, and none shows another tenant's operation", async () => {
  const twins = [await adopted('acme', 'twin'), await adopted('zenith', 'twin')];
  expect((await dogwatch('list', '--prefix', 'twin')).stdout).toMatch(/^TENANT +NAME .*\nacme +twin .*\nzenith +twin /);
  expect((await dogwatch('list', '--prefix', 'twin', '--tenant', 'acme')).stdout).toMatch(/^NAME .*\ntwin .*$/);
  for (const command of ['status', 'delete', 'forget']) {
    expect(await dogwatch(command, 'twin')).toMatchObject(refusal('add --tenant acme or --tenant zenith.$'));
  }
  expect(twins.flatMap(({ begun }) => begun)).toEqual([]);

  const scale = await dogwatch('scale', 'twin', '--workers', '4', '--tenant', 'zenith');
  expect(scale.stderr).toContain('To follow it: dogwatch status twin --tenant zenith --wait');
  await adopted('default', 'twin');
  await eventually(async () => expect((await stack.http.read('/v1/operations?cluster=twin')).items).toHaveLength(1));
  const own = await dogwatch('status', 'twin');
  expect([own.exitCode, own.stdout.includes('scale')]).toEqual([0, false]);
});

test("a staff token is told which tenant to name, and a tenant's token may name no other", async () => {
  await adopted('zenith', 'ledger');
  const tokens = [
    { name: 'oncall', tenant: '*', role: 'operator', tokenEnv: 'STAFF' },
    { name: 'portal', tenant: 'acme', role: 'operator', tokenEnv: 'ACME' },
  ];
  const [config, port] = [`${stack.dir}/tokens.yaml`, await reservePort()];
  await writeFile(config, stringify({ pollInterval: '300ms', cores, tokens }));
  stack.dogwatch('api', '--port', String(port), '--config', config).start();
  const DOGWATCH_URL = `http://127.0.0.1:${port}`;
  await stack.await(() => fetch(`${DOGWATCH_URL}/healthz`));
  const [staff, acme] = ['staff', 'acme'].map((DOGWATCH_TOKEN) => commandLine({ DOGWATCH_URL, DOGWATCH_TOKEN }));

  expect(await staff('delete', 'ledger')).toMatchObject(refusal(/must name a tenant.* add --tenant zenith\.$/));
  expect(await staff('create', 'ledger', '--workers', '1')).toMatchObject(refusal(/DOGWATCH_TENANT\.$/));
  expect((await staff('status', 'ledger', '--tenant', 'zenith')).exitCode).toBe(0);
  expect(await acme('status', 'ledger')).toMatchObject(refusal('^error: There is no such cluster.$'));
  expect(await acme('list', '--tenant', 'zenith')).toMatchObject(refusal('--tenant: this token belongs to'));
  expect(await acme('list', '--tenant', 'Zenith')).toMatchObject(refusal('A tenant must be a DNS label'));
});

test('a discovered cluster that is stuck shows its cause, and Retry says that it sent nothing', async () => {
  const createdAt = iso(Date.now() - 4320 * MINUTE);
  const facts = { ready: false, groups: { web: { ready: 1, total: 3 } }, createdAt, message: 'No IP address is left.' };
  const cluster = watched.existing('c-9', facts, { tenant: 'acme', name: 'stuck' });
  await eventually(async () =>
    expect((await dogwatch('list', '--prefix', 'stuck')).stdout).toMatch(
      / CAUSE\nacme +stuck +error .* external provision .* degraded .* No IP address is left\.$/,
    ),
  );
  const asAcme = commandLine({ DOGWATCH_TENANT: 'acme' });
  const { stdout } = await asAcme('status', 'stuck');
  expect(stdout).toMatch(/Dogwatch only watches it.*dogwatch retry stuck --tenant acme --wait$/s);
  expect(await asAcme('delete', 'stuck')).toMatchObject(refusal(/read-?only/i));

  const retrying = asAcme('retry', 'stuck', '--wait');
  let shown = '';
  retrying.stdout.on('data', (chunk) => (shown += chunk));
  await eventually(() => expect(shown).toContain('the timers are fresh, and nothing was sent to the core'));
  expect((await asAcme('forget', 'stuck', '--json')).stdout).toMatch(/"forgotten": "stuck"/);
  expect(await retrying).toMatchObject({ exitCode: 4, stdout: expect.stringMatching(/canceled; .*forgotten: [^;]*$/) });
  expect(new Set(cluster.calls.map(({ verb }) => verb))).toEqual(new Set(['observe']));
});

test("a hint quotes a group's name for the shell", async () => {
  const group = "it's $HOME";
  const cluster = core.existing('c-odd', { ready: true, groups: { [group]: { ready: 1, total: 1 } } });
  cluster.hangs = true;
  await dogwatch('adopt', 'odd', '--external-id', 'c-odd');
  expect((await dogwatch('scale', 'odd', '--group', group, '--workers', '2')).exitCode).toBe(0);
  await eventually(() => expect(cluster.begun).toHaveLength(1));
  cluster.fail();
  const { stderr } = await dogwatch('status', 'odd', '--wait');
  expect(stderr).toContain(`dogwatch retry odd --group 'it'\\''s $HOME' --wait`);
});
