// One file, so that all scenarios share a server, and on the dev server wait side by side.
import { afterAll, beforeAll, describe, test } from 'vitest';
import { autoResyncScenarios } from './auto-resync.js';
import { autoscaleScenarios } from './autoscale.js';
import { cancelScenarios } from './cancel.js';
import { type Scenario, ScenarioContext } from './context.js';
import { continueAsNewScenarios } from './continue-as-new.js';
import { coreErrorScenarios } from './core-errors.js';
import { TestEnvironment } from './environment.js';
import { followScenarios } from './follow.js';
import { groupScenarios } from './groups.js';
import { migrationScenarios } from './migration.js';
import { observedScenarios } from './observed.js';
import { retryScenarios } from './retry.js';
import { timeoutScenarios } from './timeouts.js';
import { upgradeScenarios } from './upgrade.js';

const environment = await TestEnvironment.choose();
beforeAll(() => environment.open());
afterAll(() => environment.close());

const scenario: Scenario = (name, play, { timePasses } = { timePasses: true }) =>
  test(name, async () => {
    if (timePasses) await environment.ensureSkipping();
    const context = new ScenarioContext(environment, await environment.now());
    try {
      await play(context);
    } finally {
      await context.end();
    }
  });

// The time-skipping server has one clock for all, so there the scenarios run one at a time.
describe(
  environment.skipsTime ? 'with time skipping' : 'on the dev server',
  { concurrent: !environment.skipsTime },
  () => {
    describe('errors at the core', () => coreErrorScenarios(scenario));
    describe('timeouts', () => timeoutScenarios(scenario));
    describe('retry', () => retryScenarios(scenario));
    describe('cancel and supersede', () => cancelScenarios(scenario));
    describe('autoscaling', () => autoscaleScenarios(scenario));
    describe('following the core', () => followScenarios(scenario));
    describe('autoResync', () => autoResyncScenarios(scenario));
    describe('the core as the truth', () => observedScenarios(scenario));
    describe('one operation for each group', () => groupScenarios(scenario));
    describe('upgrades', () => upgradeScenarios(scenario));
    describe('a cluster that continues as new', () => continueAsNewScenarios(scenario));
    describe('a cluster that 0.1 created', () => migrationScenarios(scenario));
  },
);
