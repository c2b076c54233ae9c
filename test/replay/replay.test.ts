// The built workflows against histories that earlier builds wrote. docs/developing/workflows.md says what to do when one fails.
import { readFile } from 'node:fs/promises';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { type Fixture, gapsIn, leaksIn, readFixtures, replayable, typeOf } from './fixtures.js';

const fixtures = await readFixtures();
const bundle = await readFile('dist/workflow-bundle.js', 'utf8');
Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), telemetryOptions: { logging: { forward: {} } } });

/** The error of each history that does not replay, by its name. */
async function failures(code: string, histories: Fixture[]) {
  const results = [];
  const replays = Worker.runReplayHistories({ workflowBundle: { code } }, histories.map(replayable));
  for await (const { error } of replays) results.push(error);
  expect(results).toHaveLength(histories.length);
  return Object.fromEntries(results.flatMap((error, index) => (error ? [[histories[index].name, `${error}`]] : [])));
}

test('the histories show every workflow type, every status and cause, and both sides of continue-as-new', () => {
  expect(gapsIn(fixtures)).toEqual([]);
});

test('they hold no host name, path or stack trace', () => {
  expect(leaksIn(fixtures)).toEqual([]);
});

test('every history replays', async () => {
  expect(await failures(bundle, fixtures)).toEqual({});
});

test("a timer added before a workflow's first step is caught", async () => {
  // Inside a workflow, setTimeout starts a durable timer.
  const change = `{
    const { importWorkflows } = __TEMPORAL__;
    const later = (run) => (...args) => new Promise((wake) => setTimeout(wake, 1000)).then(() => run(...args));
    const changed = () => Object.fromEntries(Object.entries(importWorkflows()).map(([type, run]) => [type, later(run)]));
    __TEMPORAL__ = { ...__TEMPORAL__, importWorkflows: changed };
  }\n`;
  const end = bundle.lastIndexOf('//# sourceMappingURL=');
  // Replay compares steps with recorded ones, and coreHome and ownership take none at their start.
  const stepping = fixtures.filter((fixture) => !['coreHome', 'ownership'].includes(typeOf(fixture)));
  const oneOfEach = [...new Map(stepping.map((fixture) => [typeOf(fixture), fixture])).values()];
  expect(await failures(bundle.slice(0, end) + change + bundle.slice(end), oneOfEach)).toEqual(
    Object.fromEntries(oneOfEach.map(({ name }) => [name, expect.stringContaining('DeterminismViolationError')])),
  );
});
