import { resolve } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { ATTRIBUTE_NAMES } from '../../src/temporal/namespace.js';
import { createStack } from '../support/stack.js';
import { startTlsProxy } from './tls-proxy.js';

const API_KEY = 'a-key-for-temporal';
const stack = await createStack({ config: { speed: 600 } });
afterAll(() => stack.close());
await stack.startTemporal();
const proxy = await startTlsProxy({ dir: stack.dir, target: stack.address, apiKey: API_KEY });
afterAll(proxy.close);
const parts = [stack.api, stack.worker];
for (const part of parts) Object.assign(part.env, proxy.settings);

test('over TLS with an API key, Dogwatch asks for the search attributes that it is not allowed to register, and then works', async () => {
  for (const part of parts) part.start();
  for (const part of parts) await stack.await(() => expect(part.output).toContain(ATTRIBUTE_NAMES.join(', ')));
  const attributes = ATTRIBUTE_NAMES.flatMap((name) => ['--name', name, '--type', 'Keyword']);
  await stack.cli('operator', 'search-attribute', 'create', ...attributes);

  await stack.start();
  await stack.http.provision({ name: 'shop', workers: 3 });
  await stack.await(async () => expect(await stack.http.read('/v1/counts')).toMatchObject({ running: 1 }));
  expect(proxy.keyless).toEqual([]);
  for (const part of parts) expect(part.output).not.toContain(API_KEY);
});

test.for([
  ['a wrong API key', { TEMPORAL_API_KEY: 'wrong' }, /denies access/],
  ['a certificate from an unknown authority', { TEMPORAL_TLS_SERVER_CA_CERT_PATH: '' }, /certificate/],
] as const)('dogwatch check names %s', async ([, wrong, message]) => {
  const { all, exitCode } = await execa(process.execPath, [resolve('dist/cli/main.js'), 'check'], {
    cwd: stack.dir,
    env: { ...stack.api.env, ...wrong },
    extendEnv: false,
    all: true,
    reject: false,
  });
  expect(all).toMatch(message);
  expect(exitCode).toBe(1);
});
