import { defineConfig } from 'vitest/config';

// Projects that start servers run one file at a time, each in a group of its own, so that they never share the cores.
const WITH_SERVERS = {
  workflows: { maxConcurrency: 14 },
  e2e: {},
  commands: {},
  browser: {},
  cores: {},
  // Each wait in these tests has a limit of its own, and the settings decide how many there are.
  chaos: { testTimeout: 0 },
  install: { testTimeout: 600_000 },
  schema: {},
  upgrade: { testTimeout: 600_000 },
};

const project = (name: string, settings: object) => ({
  test: { name, include: [`test/${name}/**/*.test.ts`], ...settings },
});

export default defineConfig({
  test: {
    projects: [
      project('unit', { testTimeout: 30_000 }),
      project('replay', { testTimeout: 120_000 }),
      ...Object.entries(WITH_SERVERS).map(([name, settings], index) =>
        project(name, {
          sequence: { groupOrder: index + 1 },
          fileParallelism: false,
          testTimeout: 180_000,
          hookTimeout: 300_000,
          ...settings,
        }),
      ),
    ],
  },
});
