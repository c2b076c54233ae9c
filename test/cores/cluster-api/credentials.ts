import { writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import type { Site } from '../../support/capi-environment.js';
import { call, failure, test } from './context.js';

export function credentialTests() {
  const ways: Record<string, (site: Site, token: string) => Promise<void>> = {
    'the kubeconfig': (site, token) => site.logIn({ token }),
    async 'a token file'(site, token) {
      await writeFile(`${site.config.kubeconfig}.token`, `${token}\r\n`);
      await site.logIn({ tokenFile: `${basename(site.config.kubeconfig)}.token` });
    },
    async 'an exec plugin'(site, token) {
      const credential = { status: { token, expirationTimestamp: '2999-01-01T00:00:00Z' } };
      const plugin = `${site.config.kubeconfig}.sh`;
      await writeFile(plugin, `#!/bin/sh\necho '${JSON.stringify(credential)}'\n`, { mode: 0o700 });
      await site.logIn({ exec: { command: `./${basename(plugin)}` } });
    },
  };

  test.for(Object.keys(ways))(
    'a token that rotates in %s is reloaded, and no read fails',
    async (way, { tap, site, provision, read }) => {
      const old = await site.token();
      await ways[way](site, old);
      const job = await provision({ a: 1 });
      await ways[way](site, await site.token());
      // The server remembers a good token for some seconds, so the tap spoils it.
      tap.before = ({ headers }) => (headers.authorization = headers.authorization!.replace(old, 'revoked'));
      expect((await read(job)).verdict).toBe('matches');
    },
  );

  test('an error quotes neither a broken kubeconfig nor a plugin', async ({ site }) => {
    await site.logIn({ exec: { command: 'sh', args: ['-c', 'echo s3cret; echo s3cret >&2; exit 1'] } });
    const errors = [await failure(site.open().check(call()))];
    await writeFile(site.config.kubeconfig, 'users: [{ token: s3cret');
    errors.push(await failure(site.open().check(call())));
    expect(errors.map(String)).toEqual([expect.stringMatching(/exec plugin/), expect.stringMatching(/be read/)]);
    expect(errors.map((error) => `${error.stack} ${error.cause}`).join()).not.toContain('s3cret');
  });

  test('with no usable kubeconfig, no server is guessed', async ({ site }) => {
    vi.stubEnv('KUBERNETES_SERVICE_HOST', '');
    onTestFinished(() => void vi.unstubAllEnvs());
    await expect(site.open({ kubeconfig: undefined }).check(call())).rejects.toThrow(/does not run in a pod/);
    await expect(site.open({ kubeconfig: 'none.yaml' }).check(call())).rejects.toThrow(/ENOENT/);
    await expect(site.open({ context: 'other' }).check(call())).rejects.toThrow(/no context "other"/);
  });
}
