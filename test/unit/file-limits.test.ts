// The limits on the files that an operator names. A file that took quadratic time would outlast its test.
import { mkdtemp, rm, truncate, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/config.js';
import { ConfigError } from '../../src/config/fields/config-error.js';
import { secretInFile } from '../../src/config/fields/secrets.js';
import { readContext } from '../../src/cores/kubernetes/kubeconfig.js';

const LIMIT = 512 * 1024;
const dir = await mkdtemp(join(tmpdir(), 'dogwatch-limits-'));
afterAll(() => rm(dir, { recursive: true }));

async function fileWith(content: string, name = 'file') {
  await writeFile(join(dir, name), content);
  return join(dir, name);
}
const load = async (content: string) => loadConfig(await fileWith(content));

function repeat(piece: (index: number) => string, bytes = LIMIT - 200) {
  let text = '';
  for (let index = 0; text.length < bytes; index++) text += piece(index);
  return text;
}
const doubling = (first: string, next: (alias: string) => string) =>
  `a0: &a0 ${first}\n${repeat((index) => `a${index + 1}: &a${index + 1} ${next(`*a${index}`)}\n`, 2000)}`;

describe('the config', () => {
  test('may have 512 KiB, and not a byte more', async () => {
    expect(await load('speed: 2\n#'.padEnd(LIMIT, '-'))).toMatchObject({ speed: 2 });
    await expect(load('speed: 2\n#'.padEnd(LIMIT + 1, '-'))).rejects.toThrow(
      'file is larger than the limit of 512 KiB',
    );
  });

  test('may be a pipe', async () => {
    const pipe = join(dir, 'pipe');
    await execa('mkfifo', [pipe]);
    const [config] = await Promise.all([loadConfig(pipe), writeFile(pipe, 'speed: 2')]);
    expect(config.speed).toBe(2);
  });

  test('may hold thousands of tokens that share keys through an alias', async () => {
    const tokens = repeat((index) => `- {<<: *t, name: t${index}, tokenEnv: T${index}}\n`, 250_000);
    const config = await load(
      `tokens:\n- {<<: &t {role: viewer, tenant: acme}, name: 2027-01-04, tokenEnv: T}\n${tokens}`,
    );
    expect(config.tokens.length).toBeGreaterThan(6000);
    expect([config.tokens[0].name, config.tokens.at(-1)!.tenant]).toEqual(['2027-01-04', 'acme']);
  });

  const EXPANDED = 'larger than the limit of 512 KiB once its aliases are expanded';
  const capi = (key: string) => `cores: {a: {type: cluster-api, clusterClass: a, ${key}}}`;
  test.for([
    ['unknown keys', repeat((index) => `k${index}: 1\n`), /k99: unknown key\n.*: and \d+ more errors$/],
    ['one key many times', `{${repeat(() => 'a,')}}`, 'duplicated mapping key at line 1'],
    ['malformed tokens', `tokens: [${repeat(() => '1,')}]`, 'more errors'],
    ['malformed arguments', `cores: {a: {type: command, observe: [${repeat(() => '1,')}]}}`, /(more|too many) errors/],
    ['anchors', repeat((index) => `- &a${index} 1\n- *a${index}\n`), 'must be a mapping'],
    ['aliases of one anchor', `[&a [], ${repeat(() => '*a,')}]`, 'must be a mapping'],
    ['aliases of aliases', doubling('[]', (alias) => `[${alias}, ${alias}]`), EXPANDED],
    ['merges of merges', doubling('{x: 1}', (alias) => `{<<: [${alias}, ${alias}]}`), 'a0: unknown key'],
    ['aliases as keys', `[&a [${repeat(() => '1,', 200_000)}], ${repeat(() => '{*a : 1},', 200_000)}]`, EXPANDED],
    ['an alias in its own anchor', 'speed: &a [*a]', EXPANDED],
    ['nested lists', repeat(() => '['), 'nesting exceeded'],
    ['a long duration', `pollInterval: ${repeat(() => '1m')}!`, 'must be a duration'],
    ['a long number', `pollInterval: ${repeat(() => '1')}m`, 'must be'],
    ['a long selector', capi(`labelSelector: "a=${repeat(() => ' ')}!"`), 'must be a label selector'],
    [
      'a selector of many parts',
      capi(`labelSelector: "${repeat(() => 'a.b in (c, d) ,')}!"`),
      'must be a label selector',
    ],
    ['an unquoted star', 'tokens: [{tenant: * }]', "Put * in quotes, as '*'"],
  ] as const)('is refused for %s', async ([, content, message]) => {
    const error = await load(content).catch((error) => error);
    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toMatch(message);
  });
});

test('a token file may have 16 KiB', async () => {
  const path = await fileWith('x'.repeat(16 * 1024));
  expect(secretInFile('key', path)).toHaveLength(16 * 1024);
  await truncate(path, 2 ** 32);
  expect(() => secretInFile('key', path)).toThrow(`key: ${path} is larger than the limit of 16 KiB`);
});

describe('a kubeconfig', () => {
  const kubeconfig = (user = '{}') =>
    `current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n` +
    `clusters: [{name: a, cluster: {server: 'https://kube.test'}}]\nusers: [{name: a, user: ${user}}]\n`;

  test('may have 4 MiB', async () => {
    const path = await fileWith(
      kubeconfig() + repeat((index) => `k${index}: &a${index} [*a0]\n`.replace(/^k0.*/, 'k0: &a0 1'), 4e6),
    );
    expect((await readContext(path)).cluster.server).toBe('https://kube.test');
    await truncate(path, 2 ** 32);
    await expect(readContext(path)).rejects.toThrow(`${path} is larger than the limit of 4 MiB`);
  });

  test.each(['tokenFile', 'client-key'])('may name a %s of 1 MiB', async (key) => {
    const large = await fileWith('x'.repeat(2 ** 20 + 1), 'large');
    const path = await fileWith(kubeconfig(`{${key}: large}`));
    await expect(readContext(path)).rejects.toThrow(`${large} is larger than the limit of 1 MiB`);
  });
});
