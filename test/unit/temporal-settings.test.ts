import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { temporalSettings } from '../../src/temporal/connect.js';

const folder = await mkdtemp(join(tmpdir(), 'dogwatch-settings-'));
afterAll(() => rm(folder, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

async function settings(file: string, env = {}) {
  const path = join(folder, 'temporal.toml');
  await writeFile(path, file);
  for (const name of Object.keys(process.env)) if (name.startsWith('TEMPORAL_')) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries({ TEMPORAL_CONFIG_FILE: path, ...env })) vi.stubEnv(name, value);
  return temporalSettings();
}

test.each(['', '\r\n', '# nothing yet\n'])('a file of %j has no profile, and the variables apply', async (file) => {
  expect(await settings(file, { TEMPORAL_NAMESPACE: 'ours' })).toMatchObject({ namespace: 'ours' });
  await expect(settings(file, { TEMPORAL_PROFILE: 'prod' })).rejects.toThrow("Profile 'prod' not found");
});

test('an empty variable counts as unset', async () => {
  const env = { TEMPORAL_ADDRESS: '', TEMPORAL_API_KEY: '', TEMPORAL_PROFILE: '' };
  const { connectionOptions } = await settings('[profile.default]\naddress = "temporal.example:1"', env);
  expect(connectionOptions).toEqual({ address: 'temporal.example:1' });
});

test('a broken file is refused without being quoted', async () => {
  const error = await settings('[profile.default]\napi_key = "s3cret').catch((error) => error);
  expect(error.message).toMatch(/^Cannot read the TEMPORAL_\* settings: .*TOML/);
  expect(error.message).not.toContain('s3cret');
});
