import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../support/programs.js';

test('a required program that cannot be found or installed gives an error that says what to install', async () => {
  const cache = await mkdtemp(join(tmpdir(), 'dogwatch-programs-'));
  onTestFinished(() => rm(cache, { recursive: true }));
  await expect(findProgram('tofu', { env: { PATH: cache }, cache })).rejects.toThrow(
    /"tofu" on PATH.*opentofu.*neither micromamba nor conda/,
  );
});
