// Runs the API, the Temporal worker and the sandbox as separate processes, both directly and as docker-compose.yml
// does.
import { readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { findTemporal } from '../../src/cli/dev/find-temporal.js';
import { Api, eventually } from '../support/api.js';
import { dogwatch, scratchFolder } from '../support/dev-process.js';
import { reservePort } from '../support/ports.js';
import { createStack } from '../support/stack.js';

test('api and worker wait for Temporal, prepare an empty namespace, and share a sandbox', async () => {
  const stack = await createStack({ config: { speed: 600 } });
  onTestFinished(() => stack.close());
  const api = stack.dogwatch('api', '--port', new URL(stack.http.url).port, '--data-dir', stack.dir);
  const worker = stack.dogwatch('worker', '--data-dir', stack.dir);
  for (const part of [api, worker]) part.start();
  for (const part of [api, worker]) {
    await stack.await(() => expect(part.output).toContain(`Waiting for Temporal at ${stack.address}`));
  }

  await stack.startTemporal();
  await stack.await(async () => expect((await fetch(`${stack.http.url}/readyz`)).status).toBe(200));
  await stack.http.provision({ name: 'shop', workers: 3 });
  expect((await fetch(`${stack.http.url}/v1/clusters/shop/kubeconfig`)).status).toBe(200);

  for (const part of [api, worker]) {
    expect((await part.stop())?.exitCode).toBe(0);
    for (const line of part.output.trim().split('\n')) expect(JSON.parse(line)).toHaveProperty('level');
  }
});

test("the commands and health checks of compose's own services work outside Docker", async () => {
  const stack = await createStack();
  onTestFinished(() => stack.close());
  await stack.startTemporal();
  const folder = await scratchFolder();

  // What Docker would provide: names, ports, mounts and variables.
  const local: Record<string, string> = {
    'temporal:7233': stack.address,
    'sandbox:': '127.0.0.1:',
    '0.0.0.0': '127.0.0.1',
    '8080': String(await reservePort()),
    '9000': String(await reservePort()),
    '/data': folder,
    '/etc/dogwatch.yaml': join(folder, 'dogwatch.yaml'),
    '${DOGWATCH_SPEED:-1}': '600',
  };
  const names = /temporal:7233|sandbox:(?=\d)|0\.0\.0\.0|8080|9000|\/data|\/etc\/dogwatch\.yaml|\$\{.*\}/g;
  const localize = (text: string) => text.replace(names, (name) => local[name]);
  await writeFile(local['/etc/dogwatch.yaml'], localize(await readFile('deploy/dogwatch.yaml', 'utf8')));
  const { services } = parse(await readFile('docker-compose.yml', 'utf8'), { merge: true });
  const envOf = (name: string) => ({
    TEMPORAL_CONFIG_FILE: join(stack.dir, 'temporal.toml'),
    TEMPORAL_ADDRESS: localize(services[name].environment?.TEMPORAL_ADDRESS ?? ''),
    // Not "default", which the dev server makes by itself.
    TEMPORAL_NAMESPACE: 'made-by-the-job',
  });

  await symlink(await findTemporal(), join(folder, 'temporal'));
  const job = () =>
    execa('sh', [`.${services['temporal-namespace'].entrypoint[1]}`], {
      env: { ...envOf('temporal-namespace'), PATH: `${folder}:${process.env.PATH}` },
    });
  await job();
  await job();

  const ours = ['sandbox', 'worker', 'api'].map((name) => dogwatch(services[name].command.map(localize), envOf(name)));
  for (const name of ['sandbox', 'api']) {
    const [, program, ...args] = services[name].healthcheck.test.map(localize);
    await eventually(() => execa(program, args));
  }
  await new Api(localize('http://127.0.0.1:8080')).provision({ name: 'shop', workers: 3 });
  const sandbox = await (await fetch(localize('http://127.0.0.1:9000/clusters'))).json();
  expect(sandbox).toMatchObject({ items: [{ name: 'shop' }] });
  await eventually(async () => {
    expect(await stack.cli('workflow', 'list', '--namespace', 'made-by-the-job')).toContain('cluster:shop');
  });

  for (const { signal } of ours) signal('SIGTERM');
  for (const { exit } of ours) expect((await exit).exitCode).toBe(0);
});
