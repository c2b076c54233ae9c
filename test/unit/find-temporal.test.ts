import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { findTemporal, installFromCondaForge } from '../../src/cli/dev/find-temporal.js';

let root: string;
beforeEach(async () => void (root = await realpath(await mkdtemp(join(tmpdir(), 'dogwatch-find-')))));
afterEach(() => rm(root, { recursive: true }));

async function program(path: string, script = '') {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return path;
}

/** Searches only the test's own folders, and never downloads. */
const find = (env = {}, installers = [installFromCondaForge]) =>
  findTemporal({ env: { PATH: join(root, 'bin'), ...env }, cache: join(root, 'cache'), installers });

/** A fake micromamba or conda, which records its arguments and puts a program in the prefix. */
const conda = (name: string, ending = '') =>
  program(
    join(root, 'bin', name),
    `PATH=/bin:/usr/bin; echo "$@" >> "${root}/calls"; mkdir -p "$5/bin"; cp "$0" "$5/bin/temporal"; ${ending}`,
  );

test('DOGWATCH_TEMPORAL takes precedence over PATH, and PATH over the cache', async () => {
  const cached = await program(join(root, 'cache/temporal'));
  expect(await find()).toBe(cached);
  const onPath = await program(join(root, 'bin/temporal'));
  expect(await find()).toBe(onPath);
  const named = await program(join(root, 'elsewhere/cli'));
  expect(await find({ DOGWATCH_TEMPORAL: named })).toBe(named);
});

test('a DOGWATCH_TEMPORAL that is not a program is refused, even if temporal is on PATH', async () => {
  await program(join(root, 'bin/temporal'));
  await expect(find({ DOGWATCH_TEMPORAL: join(root, 'missing') })).rejects.toThrow(/^DOGWATCH_TEMPORAL is .*missing/);
});

test.each(['micromamba', 'conda'])(
  '%s installs the CLI once, only from conda-forge, for two concurrent callers',
  async (name) => {
    await conda(name);
    const [one, other] = await Promise.all([find(), find()]);
    expect(one).toBe(other);
    expect(await realpath(one)).toBe(join(root, 'cache/temporal-cli/bin/temporal'));
    expect(await readFile(join(root, 'calls'), 'utf8')).toMatch(
      /^create .* --override-channels --channel conda-forge temporalio-cli\n$/,
    );
  },
);

test('the next installer is tried when one fails', async () => {
  const download = vi.fn((folder: string) => program(join(folder, 'downloaded')));
  expect(await realpath(await find({}, [installFromCondaForge, download]))).toMatch(/downloaded$/);
  expect(download).toHaveBeenCalledOnce();
});

test('a failed install is not kept, and one line says why and what to install', async () => {
  await conda('micromamba', 'echo "no network" >&2; exit 1');
  await expect(find()).rejects.toThrow(/^The Temporal CLI is needed\. Install it .*DOGWATCH_TEMPORAL.*no network.*$/);
  expect(existsSync(join(root, 'cache/temporal'))).toBe(false);
});
