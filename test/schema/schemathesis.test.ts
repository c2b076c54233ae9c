// Schemathesis knows nothing of Dogwatch but its OpenAPI document.
import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import which from 'which';
import { Api } from '../support/api.js';
import { createStack } from '../support/stack.js';

const TENANTS = ['acme', 'globex'];
const bearer = (tenant: string) => `Bearer token-of-${tenant}`;

test('Schemathesis finds no server error, and no answer that differs from the OpenAPI document', async () => {
  const program = await which('schemathesis', { nothrow: true });
  if (!program) expect.fail('This test needs "schemathesis" on PATH: pip install -r test/schema/requirements.txt');

  const owners = { ...Object.fromEntries(TENANTS.map((tenant) => [tenant, tenant])), staff: '*' };
  const tokens = Object.entries(owners).map(([name, tenant]) => ({ name, tenant, tokenEnv: `TOKEN_${name}` }));
  const stack = await createStack({
    config: {
      speed: 60,
      tokens: tokens.map((token) => ({ ...token, role: 'operator', requestsPerMinute: 1_000_000 })),
    },
    env: Object.fromEntries(tokens.map(({ name, tokenEnv }) => [tokenEnv, `token-of-${name}`])),
  });
  onTestFinished(stack.close);
  await stack.start();

  // Generated requests seldom get this far by themselves: a cluster to scale, and an operation to retry.
  const api = new Api(stack.http.url, { authorization: bearer(TENANTS[0]) });
  const broken = await api.create({ name: 'broken', workers: 1, parameters: { sandbox: { provision: 'fail' } } });
  await Promise.all([api.provision({ name: 'running', workers: 1 }), api.until(broken.body, 'failed')]);

  // It writes caches into the folder that it runs in.
  const cwd = join(stack.dir, 'schemathesis');
  await cp(import.meta.dirname, cwd, { recursive: true });
  const flags = process.env.DOGWATCH_SCHEMA_FLAGS?.split(' ').filter(Boolean) ?? [];
  // use_after_free takes a delete's 202 for its end. test/e2e/routes.test.ts checks both sides of the real end.
  const checks = ['--checks', 'all', '--exclude-checks', 'use_after_free'];

  async function judge(headersOf: (tenant: string) => object, ...filter: string[]) {
    const auth = TENANTS.map((tenant) => ({
      name: tenant,
      fixedHeaders: Object.entries(headersOf(tenant)).map(([name, value]) => ({ name, value })),
    }));
    await writeFile(join(cwd, 'auth.json'), JSON.stringify({ auth }));
    const run = execa(program!, ['run', `${api.url}/openapi.json`, ...checks, ...filter, ...flags], {
      cwd,
      env: { OPERATION_ID: broken.body.id },
      stdio: ['ignore', 'inherit', 'inherit'],
      reject: false,
    });
    onTestFinished(() => void run.kill());
    expect((await run).exitCode, "Schemathesis's exit code; its report is above").toBe(0);
  }

  await judge((tenant) => ({ Authorization: bearer(tenant) }));
  // A tenant's token gets 403 from these routes, whatever it sends.
  const staff = (tenant: string) => ({ Authorization: bearer('staff'), 'Dogwatch-Tenant': tenant });
  await judge(staff, '--include-path-regex', '/(adopt|forget|logs|run|report|sync)$');
});
