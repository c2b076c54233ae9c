// One file, so that all scenarios share a server, and on the dev server wait side by side.
import { afterAll, beforeAll, describe, test } from 'vitest';
import { autoResyncScenarios } from './auto-resync.js';
import { autoscaleScenarios } from './autoscale.js';
import { cancelScenarios } from './cancel.js';
import { faultScenarios } from './core-errors.js';
import { renewalScenarios } from './continue-as-new.js';
import { retryScenarios } from './retry.js';
import { type Scenario, Scene } from './context.js';
import { Stage } from './environment.js';
import { timeoutScenarios } from './timeouts.js';

const stage = await Stage.choose();
beforeAll(() => stage.open());
afterAll(() => stage.close());

const scenario: Scenario = (name, play) =>
  test(name, async () => {
    await stage.mend();
    const scene = new Scene(stage, await stage.now());
    try {
      await play(scene);
    } finally {
      await scene.end();
    }
  });

// The time-skipping server has one clock for all, so there the scenarios take turns.
describe(stage.skipsTime ? 'with time skipping' : 'on the dev server', { concurrent: !stage.skipsTime }, () => {
  describe('faults', () => faultScenarios(scenario));
  describe('timeouts', () => timeoutScenarios(scenario));
  describe('retry', () => retryScenarios(scenario));
  describe('cancel and supersede', () => cancelScenarios(scenario));
  describe('autoscaling', () => autoscaleScenarios(scenario));
  describe('autoResync', () => autoResyncScenarios(scenario));
  describe('a cluster that continues as new', () => renewalScenarios(scenario));
});
