import { expect, test } from 'vitest';
import { interceptors } from '../../src/workflows/interceptors.js';

/** Whether the job reaches the workflow, in an activation that follows a workflow task at second 1. */
function runs(job: object, { seconds = 1, isReplaying = false } = {}) {
  const [{ activate }] = interceptors().internals!;
  let ran = 0;
  const send = (activation) => activate!({ activation, batchIndex: 0 }, () => void (ran += 1));
  send({ timestamp: { seconds: 1, nanos: 5 }, jobs: [{ initializeWorkflow: {} }] });
  try {
    send({ timestamp: { seconds, nanos: 5 }, isReplaying, jobs: [job] });
  } catch (error) {
    expect(error.message).toContain('Send the query again');
  }
  return ran === 2;
}

test.each([
  { signalWorkflow: {} },
  { fireTimer: {} },
  { resolveActivity: { result: { completed: {} } } },
  { resolveChildWorkflowExecution: { result: { failed: {} } } },
  { resolveChildWorkflowExecutionStart: { succeeded: {} } },
])('%j runs only in a workflow task of its own, or in a replay', (job) => {
  expect([runs(job), runs(job, { seconds: 2 }), runs(job, { isReplaying: true })]).toEqual([false, true, true]);
});

test.each([{ queryWorkflow: {} }, { resolveActivity: { result: { cancelled: {} } } }])(
  '%j also runs after the workflow task has begun',
  (job) => expect(runs(job)).toBe(true),
);
