import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

const TIMEOUTS = { testTimeout: 180_000, hookTimeout: 300_000 };
/** One Temporal server for the project, on which each test file gets a namespace. */
const SHARED_TEMPORAL = { globalSetup: 'test/support/temporal-server.ts' };
/** These start programs that keep two cores busy. */
const ONE_FILE_AT_A_TIME = { ...TIMEOUTS, fileParallelism: false };

/** Vitest runs the groups in order, and the projects within a group side by side. */
const GROUPS = [
  {
    unit: { testTimeout: 30_000, maxWorkers: 2 },
    replay: { testTimeout: 120_000, maxWorkers: 2 },
    workflows: { ...TIMEOUTS, maxConcurrency: 14, maxWorkers: 2 },
  },
  // These tests mostly wait for timers and restarts.
  { e2e: { ...TIMEOUTS, ...SHARED_TEMPORAL, maxWorkers: 4 } },
  { commands: ONE_FILE_AT_A_TIME },
  { browser: ONE_FILE_AT_A_TIME },
  { cores: ONE_FILE_AT_A_TIME },
  // Each wait in these tests has a timeout of its own, and the settings decide how many waits there are.
  { chaos: { ...ONE_FILE_AT_A_TIME, testTimeout: 0 } },
  { install: { ...ONE_FILE_AT_A_TIME, testTimeout: 600_000 } },
  { schema: { ...ONE_FILE_AT_A_TIME, testTimeout: 600_000 } },
  { upgrade: { ...ONE_FILE_AT_A_TIME, testTimeout: 600_000 } },
];

/** CI names a folder, and sums the reports in it for its last line. */
const reports = process.env.DOGWATCH_TEST_REPORTS;

export default defineConfig({
  test: {
    reporters: reports ? ['default', ['json', { outputFile: join(reports, `${randomUUID()}.json`) }]] : ['default'],
    projects: GROUPS.flatMap((projects, groupOrder) =>
      Object.entries(projects).map(([name, settings]) => ({
        test: { name, include: [`test/${name}/**/*.test.ts`], sequence: { groupOrder }, ...settings },
      })),
    ),
  },
});
