import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { expect, onTestFinished, vi } from 'vitest';
import { findProcess } from '../../../src/cores/command/processes.js';
import { eventually } from '../../support/api.js';
import { type CapiContext, failure, respondWithError, test } from './context.js';
import { dogwatchUser, kubectlUser, startCertificateGateway, writeKubeconfig } from './log-in.js';

const V1 = 'client.authentication.k8s.io/v1';

/** A plugin that records what it was given in each run, and then runs `script`. By default it prints its answer. */
async function createPlugin(context: CapiContext, { exec = {} as any, cluster = {}, script = 'cat "$0.answer"' } = {}) {
  const name = `${context.environment.namespace}-plugin`;
  const file = join(context.server.dir, name);
  const record = `printf '["%s", "%s", %s]\\n' "$*" "$REGION" "$KUBERNETES_EXEC_INFO" | tr -d '\\n' >>"$0.runs"`;
  await writeFile(file, `#!/bin/sh\n${record}\necho >>"$0.runs"\n${script}\n`, { mode: 0o700 });
  const entry = { apiVersion: V1, interactiveMode: 'IfAvailable', command: `./${name}`, ...exec };
  const kubeconfig = await writeKubeconfig(context, {
    cluster: { server: context.tap.url, ...cluster },
    user: { exec: entry },
  });
  const answer = (status: object) =>
    writeFile(`${file}.answer`, JSON.stringify({ apiVersion: entry.apiVersion, kind: 'ExecCredential', status }));
  await answer({ token: await context.environment.token() });
  const runs = async () => (await readFile(`${file}.runs`, 'utf8')).trim().split('\n');
  return { file, kubeconfig, answer, runs, whoAmI: dogwatchUser(kubeconfig) };
}

/** Stops the clock, and returns a function that moves it. */
function fakeClock(...toFake: ('Date' | 'setTimeout' | 'clearTimeout')[]) {
  vi.useFakeTimers({ toFake });
  onTestFinished(() => void vi.useRealTimers());
  return (ms: number) => vi.advanceTimersByTime(ms);
}

export function execPluginTests() {
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'management' } }];

  test.for([
    { apiVersion: V1, provideClusterInfo: true, cluster: { extensions, 'tls-server-name': 'kubernetes' } },
    { apiVersion: `${V1}beta1`, provideClusterInfo: true, cluster: { 'disable-compression': true } },
    { apiVersion: `${V1}beta1`, provideClusterInfo: false, cluster: { extensions } },
  ])('gets what kubectl gives it: $apiVersion, provideClusterInfo: $provideClusterInfo', async (entry, context) => {
    const { cluster, ...settings } = entry;
    const exec = { ...settings, args: ['get-token', '--quiet'], env: [{ name: 'REGION', value: 'north' }] };
    const plugin = await createPlugin(context, { exec, cluster });
    expect(await kubectlUser(plugin.kubeconfig)).toEqual(await plugin.whoAmI());
    const runs = (await plugin.runs()).map((line) => JSON.parse(line));
    expect(runs.at(-1)).toEqual(runs[0]);
    expect(runs[0]).toMatchObject(['get-token --quiet', 'north', { apiVersion: entry.apiVersion }]);
  });

  test('may answer with a client certificate, as in kubectl', async (context) => {
    const { url, cert, key } = await startCertificateGateway(context);
    const plugin = await createPlugin(context, { cluster: { server: url } });
    await plugin.answer({ clientCertificateData: cert, clientKeyData: key });
    expect(await plugin.whoAmI()).toEqual(await kubectlUser(plugin.kubeconfig));
  });

  test('runs once for many calls, even if they fail', async (context) => {
    const plugin = await createPlugin(context);
    await Promise.all([plugin.whoAmI(), plugin.whoAmI()]);
    context.tap.before = (_, response) => respondWithError(response, 500, 'broken');
    expect(await plugin.whoAmI()).toBe(500);
    context.tap.close();
    for (let count = 0; count < 3; count++) await expect(plugin.whoAmI()).rejects.toThrow(/no usable answer/);
    expect(await plugin.runs()).toHaveLength(1);
  });

  test('runs again when its credential expires, and not before', async (context) => {
    const advance = fakeClock('Date');
    const plugin = await createPlugin(context);
    const expirationTimestamp = new Date(Date.now() + 900_000).toISOString();
    await plugin.answer({ token: await context.environment.token(), expirationTimestamp });
    await plugin.whoAmI();
    await plugin.answer({ token: context.server.address.adminToken });
    advance(899_000);
    expect((await plugin.whoAmI()).username).toMatch(/:dogwatch$/);
    advance(1000);
    expect((await plugin.whoAmI()).username).toBe('admin');
    expect(await plugin.runs()).toHaveLength(2);
  });

  test('runs again after a 401, but only every 10 seconds while the server keeps refusing', async (context) => {
    const advance = fakeClock('Date');
    const plugin = await createPlugin(context);
    await plugin.answer({ token: 'refused' });
    for (let count = 0; count < 4; count++) expect(await plugin.whoAmI()).toBe(401);
    expect(await plugin.runs()).toHaveLength(2);
    await plugin.answer({ token: context.server.address.adminToken });
    advance(10_000);
    expect((await plugin.whoAmI()).username).toBe('admin');
    expect(await plugin.runs()).toHaveLength(3);
  });

  test('that fails runs only every 10 seconds', async (context) => {
    const advance = fakeClock('Date');
    const plugin = await createPlugin(context, { script: 'exit 3' });
    for (let count = 0; count < 3; count++) await expect(plugin.whoAmI()).rejects.toThrow(/exited with code 3/);
    expect(await plugin.runs()).toHaveLength(1);
    advance(10_000);
    await failure(plugin.whoAmI());
    expect(await plugin.runs()).toHaveLength(2);
  });

  test('that hangs is killed with its children', async (context) => {
    const plugin = await createPlugin(context, { script: 'sleep 600 &\necho "$$ $!" >"$0.pids"\nwait' });
    const advance = fakeClock('setTimeout', 'clearTimeout');
    const error = failure(plugin.whoAmI());
    let pids: RegExpMatchArray | null = null;
    // `eventually` would move the clock.
    while (!pids) pids = (await readFile(`${plugin.file}.pids`, 'utf8').catch(() => '')).match(/(\d+) (\d+)\n/);
    advance(30_000);
    vi.useRealTimers();
    expect((await error).message).toMatch(/exec plugin.* did not answer within 30/);
    for (const pid of pids.slice(1)) await eventually(async () => expect(await findProcess(Number(pid))).toBeFalsy());
  });

  test.for([
    { error: /exited with code 1/, script: 'echo s3cret; echo s3cret >&2; exit 1' },
    { error: /printed no ExecCredential/, script: 'echo s3cret' },
    { error: /printed no ExecCredential/, script: `echo '{"status": {"clientKeyData": "s3cret"}}'` },
    { error: /printed more than 1 MiB/, script: 'yes s3cret' },
    { error: /gave no usable answer/, script: `printf %s '{"status": {"token": "s3cret\\n"}}'` },
    { error: /ENOENT.* Install it with brew/, exec: { command: './absent', installHint: 'Install it with brew.' } },
    { error: /could not be run/, exec: { args: ['s3cret\0'] } },
  ])('that is unusable gives an error with no secret: $error', async ({ error, script, exec }, context) => {
    const plugin = await createPlugin(context, { script, exec: { args: ['--password=s3cret'], ...exec } });
    const thrown = await failure(plugin.whoAmI());
    expect(thrown.message).toMatch(error);
    expect(inspect(thrown, { depth: null })).not.toContain('s3cret');
  });
}
