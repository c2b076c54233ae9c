import { mkdtemp, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/config/config.js';
import { readTokens, tokensSchema } from '../../src/config/tokens.js';
import { Api, eventually } from '../support/api.js';
import { serve } from '../support/api-on-mocks.js';

/** The files are named relative to the config. */
async function configWith(files: Record<string, string | Buffer | null>) {
  const dir = await mkdtemp(join(tmpdir(), 'dogwatch-tokens-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  for (const [name, content] of Object.entries(files)) if (content !== null) await writeFile(join(dir, name), content);
  const tokens = Object.keys(files).map((name) => ({ name, role: 'viewer', tokenFile: name }));
  await writeFile(join(dir, 'config.yaml'), JSON.stringify({ tokens }));
  const config = await loadConfig(join(dir, 'config.yaml'));
  return { path: (name: string) => join(dir, name), read: () => readTokens(config.tokens) };
}

test.for(['abc', 'abc\n', '\r\nabc\r\n\r\n', '\uFEFFabc\r\n', Buffer.from('\uFEFFabc\r\n', 'utf16le')])(
  'a file saved as %j holds the secret',
  async (portal) => expect((await configWith({ portal })).read()).toMatchObject([{ secret: 'abc' }]),
);

test('the start is refused for each file that is of no use, without showing its content', async () => {
  const { read } = await configWith({ a: null, b: '\n', c: 'two s3crets', d: 'same', e: 'same' });
  expect(read).toThrow(
    /^tokens\[0\].tokenFile: .* \(ENOENT\)\n.*b is empty\n[^\n]*\/c must hold visible ASCII, with no spaces\n.*same value as tokens\[3\]$/,
  );
  for (const source of [{}, { tokenEnv: 'A', tokenFile: 'a' }]) {
    expect(tokensSchema.safeParse([{ name: 'a', role: 'viewer', ...source }]).error?.message).toContain('exactly one');
  }
});

test('a changed file is read again, and a file that is gone or repeats another secret lets nobody in', async () => {
  const { path, read } = await configWith({ portal: 'first', board: 'other' });
  const { api, log } = await serve({}, { tokens: read() });
  const nameOf = async (secret: string) => {
    const { status, body } = await new Api(api.url, { authorization: `Bearer ${secret}` }).get('/v1/session');
    return body.token ?? status;
  };
  const expectNames = (wanted: Record<string, unknown>) =>
    eventually(async () => expect(await Promise.all(Object.keys(wanted).map(nameOf))).toEqual(Object.values(wanted)));
  await expectNames({ first: 'portal', other: 'board' });

  await writeFile(path('portal'), 'second\n');
  await expectNames({ first: 401, second: 'portal' });

  // Kubernetes updates a mounted Secret in this way.
  await writeFile(path('data'), 'third');
  await symlink(path('data'), path('link'));
  await rename(path('link'), path('portal'));
  await expectNames({ second: 401, third: 'portal' });

  await rm(path('data'));
  await expectNames({ third: 401, other: 'board' });
  expect(log.filter(({ msg }) => /portal cannot be read/.test(msg))).toHaveLength(1);

  await writeFile(path('data'), 'other');
  await expectNames({ other: 401 });
});
