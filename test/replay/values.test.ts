// Temporal's replay compares which commands a workflow makes, and not what they hold. This compares the values too:
// every memo, search attribute, input and result. A later build may add fields, so the recorded ones must be a subset.
import { resolve } from 'node:path';
import { defaultPayloadConverter } from '@temporalio/common';
import { bundleWorkflowCode, DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { type Fixture, readFixtures, replayable } from './fixtures.js';

const logger = new DefaultLogger('ERROR', () => {});
Runtime.install({ logger, telemetryOptions: { logging: { forward: {} } } });
const fixtures = await readFixtures();
const workflowsPath = resolve('dist/workflows/index.js');
const { code } = await bundleWorkflowCode({
  workflowsPath,
  workflowInterceptorModules: [resolve(import.meta.dirname, 'command-tap.ts')],
  logger,
});

const decode = (payload) => payload && defaultPayloadConverter.fromPayload(payload);
const decodeList = (payloads) => (payloads ?? []).map(decode);
const decodeMap = (fields) => Object.fromEntries(Object.entries(fields ?? {}).map(([key, one]) => [key, decode(one)]));

/** For each kind of command: where the replay's commands and the history's events hold the same values. */
const VALUES = {
  memos: {
    command: ({ modifyWorkflowProperties: it }) => it && decodeMap(it.upsertedMemo.fields),
    event: ({ workflowPropertiesModifiedEventAttributes: it }) => it && decodeMap(it.upsertedMemo.fields),
  },
  searchAttributes: {
    command: ({ upsertWorkflowSearchAttributes: it }) => it && decodeMap(it.searchAttributes.indexedFields),
    // The SDK adds an upsert of its own for each patch, which is no command of the workflow.
    event: ({ upsertWorkflowSearchAttributesEventAttributes: it }) =>
      it && !it.searchAttributes.indexedFields.TemporalChangeVersion && decodeMap(it.searchAttributes.indexedFields),
  },
  activities: {
    command: ({ scheduleActivity: it }) => it && [it.activityId, it.activityType, decodeList(it.arguments)],
    event: ({ activityTaskScheduledEventAttributes: it }) =>
      it && [it.activityId, it.activityType.name, decodeList(it.input?.payloads)],
  },
  children: {
    command: ({ startChildWorkflowExecution: it }) => it && [it.workflowId, decodeList(it.input), decodeMap(it.memo)],
    event: ({ startChildWorkflowExecutionInitiatedEventAttributes: it }) =>
      it && [it.workflowId, decodeList(it.input?.payloads), decodeMap(it.memo?.fields)],
  },
  signals: {
    command: ({ signalExternalWorkflowExecution: it }) => it && [it.signalName, decodeList(it.args)],
    event: ({ signalExternalWorkflowExecutionInitiatedEventAttributes: it }) =>
      it && [it.signalName, decodeList(it.input?.payloads)],
  },
  results: {
    command: ({ completeWorkflowExecution: it }) => it && [decode(it.result)],
    event: ({ workflowExecutionCompletedEventAttributes: it }) => it && [decode(it.result?.payloads[0])],
  },
  continuations: {
    command: ({ continueAsNewWorkflowExecution: it }) => it && [decodeList(it.arguments), decodeMap(it.memo)],
    event: ({ workflowExecutionContinuedAsNewEventAttributes: it }) =>
      it && [decodeList(it.input?.payloads), decodeMap(it.memo?.fields)],
  },
};

function valuesIn(items: any[], source: 'command' | 'event'): Record<string, any[]> {
  return Object.fromEntries(
    Object.entries(VALUES).map(([kind, read]) => [kind, items.map(read[source]).filter(Boolean)]),
  );
}

/** For each history, the values that it holds and the values that the bundle makes when it replays the history. */
async function replay(bundle: string, histories: Fixture[]) {
  const commands: object[] = [];
  const sinks = { tap: { commands: { fn: (_info, made) => void commands.push(...made), callDuringReplay: true } } };
  const inputs = histories.map(replayable);
  const comparisons = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle: { code: bundle }, sinks }, inputs)) {
    const { name } = histories[comparisons.length];
    expect(error, name).toBeUndefined();
    const recorded = valuesIn(inputs[comparisons.length].history.events, 'event');
    const replayed = valuesIn(commands.splice(0), 'command');
    // An activity that is canceled in the workflow task that scheduled it never enters the history.
    replayed.activities = replayed.activities.filter(([id]) => recorded.activities.some(([other]) => other === id));
    comparisons.push({ name, recorded, replayed });
  }
  expect(comparisons).toHaveLength(histories.length);
  return comparisons;
}

test('a replay computes the memos, search attributes, inputs and results that were recorded', async () => {
  const comparisons = await replay(code, fixtures);
  for (const { name, recorded, replayed } of comparisons) expect.soft(replayed, name).toMatchObject(recorded);
  const uncompared = Object.keys(VALUES).filter((kind) => comparisons.every(({ recorded }) => !recorded[kind].length));
  expect(uncompared).toEqual([]);
});

test("a renamed field, which Temporal's replay lets pass, is caught", async () => {
  const scale = fixtures.find(({ name }) => name.endsWith('scale-fails: scale, failed'))!;
  const [{ recorded, replayed }] = await replay(code.replaceAll('.revision + 1', '.version + 1'), [scale]);
  expect(replayed.memos).toHaveLength(recorded.memos.length);
  expect(replayed.memos).not.toMatchObject(recorded.memos);
});
