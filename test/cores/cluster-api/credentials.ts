import { writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import type { CapiEnvironment } from '../../support/capi-environment.js';
import { call, failure, test } from './context.js';

export function credentialTests() {
  const tokenSources: Record<string, (environment: CapiEnvironment, token: string) => Promise<void>> = {
    'the kubeconfig': (environment, token) => environment.logIn({ token }),
    async 'a token file'(environment, token) {
      await writeFile(`${environment.config.kubeconfig}.token`, `${token}\r\n`);
      await environment.logIn({ tokenFile: `${basename(environment.config.kubeconfig)}.token` });
    },
    async 'an exec plugin'(environment, token) {
      const credential = { status: { token, expirationTimestamp: '2999-01-01T00:00:00Z' } };
      const plugin = `${environment.config.kubeconfig}.sh`;
      await writeFile(plugin, `#!/bin/sh\necho '${JSON.stringify(credential)}'\n`, { mode: 0o700 });
      await environment.logIn({ exec: { command: `./${basename(plugin)}` } });
    },
  };

  test.for(Object.keys(tokenSources))(
    'a token that rotates in %s is reloaded, and no observation fails',
    async (source, { tap, environment, provision, judgeJob }) => {
      const old = await environment.token();
      await tokenSources[source](environment, old);
      const job = await provision({ a: 1 });
      await tokenSources[source](environment, await environment.token());
      // The server caches a valid token for some seconds, so the tap replaces the old token with an invalid token.
      tap.before = ({ headers }) => (headers.authorization = headers.authorization!.replace(old, 'revoked'));
      expect((await judgeJob(job)).verdict).toBe('matches');
    },
  );

  test('an error does not quote a broken kubeconfig', async ({ environment }) => {
    await writeFile(environment.config.kubeconfig, 'users: [{ token: s3cret');
    const error = await failure(environment.open().check(call()));
    expect(error.message).toMatch(/cannot be read as a kubeconfig/);
    expect(`${error.stack} ${error.cause}`).not.toContain('s3cret');
  });

  test('with no usable kubeconfig, no server is guessed', async ({ environment }) => {
    vi.stubEnv('KUBERNETES_SERVICE_HOST', '');
    onTestFinished(() => void vi.unstubAllEnvs());
    await expect(environment.open({ kubeconfig: undefined }).check(call())).rejects.toThrow(/does not run in a pod/);
    await expect(environment.open({ kubeconfig: 'none.yaml' }).check(call())).rejects.toThrow(/ENOENT/);
    await expect(environment.open({ context: 'other' }).check(call())).rejects.toThrow(/no context "other"/);
  });
}
