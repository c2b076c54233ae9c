import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const TIMEOUTS = { testTimeout: 180_000, hookTimeout: 300_000 };
/** One Temporal server for the project, on which each test file gets a namespace. */
const SHARED_TEMPORAL = { globalSetup: 'test/support/temporal-server.ts' };
/** Temporal's production server in place of its dev server. */
const ON_POSTGRES = { provide: { postgres: true } };
/** These start programs that keep two cores busy. */
const ONE_FILE_AT_A_TIME = { ...TIMEOUTS, fileParallelism: false };

/** Vitest runs the groups in order, and the projects within a group side by side. */
const GROUPS = [
  {
    unit: { testTimeout: 30_000, maxWorkers: 3, isolate: false },
    replay: { testTimeout: 120_000, maxWorkers: 3 },
    workflows: { ...TIMEOUTS, maxConcurrency: 14, maxWorkers: 3 },
    e2e: { ...TIMEOUTS, ...SHARED_TEMPORAL, maxWorkers: 3 },
  },
  { fleet: { ...TIMEOUTS, ...SHARED_TEMPORAL, maxConcurrency: 8, maxWorkers: 3 } },
  { outages: { ...TIMEOUTS, ...SHARED_TEMPORAL, maxWorkers: 2 } },
  {
    production: {
      ...ONE_FILE_AT_A_TIME,
      ...SHARED_TEMPORAL,
      ...ON_POSTGRES,
      testTimeout: 600_000,
      include: ['test/{e2e,production}/**/*.test.ts'],
    },
  },
  { chart: ONE_FILE_AT_A_TIME },
  { commands: ONE_FILE_AT_A_TIME },
  { browser: ONE_FILE_AT_A_TIME },
  { cores: ONE_FILE_AT_A_TIME },
  // These tests mostly wait for the controllers, so their files run side by side.
  {
    controllers: {
      testTimeout: 900_000,
      hookTimeout: 900_000,
      globalSetup: ['test/support/controllers/global-setup.ts', SHARED_TEMPORAL.globalSetup],
      maxWorkers: 5,
    },
  },
  // Each wait in these tests has a timeout of its own, and the settings decide how many waits there are.
  { chaos: { ...ONE_FILE_AT_A_TIME, ...ON_POSTGRES, testTimeout: 0 } },
  { install: { ...ONE_FILE_AT_A_TIME, testTimeout: 600_000 } },
  { schema: { ...ONE_FILE_AT_A_TIME, testTimeout: 600_000 } },
  { upgrade: { ...ONE_FILE_AT_A_TIME, testTimeout: 600_000 } },
];

/** The workflow scenarios are one long file, so the run ends soonest when that file starts first. */
class ScenariosFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ project }: TestSpecification) => Number(project.name !== 'workflows');
    return (await super.sort(files)).toSorted((one, other) => rank(one) - rank(other));
  }
}

/** CI names a folder, and sums the reports in it for its last line. */
const reports = process.env.DOGWATCH_TEST_REPORTS;

export default defineConfig({
  test: {
    sequence: { sequencer: ScenariosFirst },
    reporters: reports ? ['default', ['json', { outputFile: join(reports, `${randomUUID()}.json`) }]] : ['default'],
    projects: GROUPS.flatMap((projects, groupOrder) =>
      Object.entries(projects).map(([name, settings]) => ({
        test: { name, include: [`test/${name}/**/*.test.ts`], sequence: { groupOrder }, ...settings },
      })),
    ),
  },
});
