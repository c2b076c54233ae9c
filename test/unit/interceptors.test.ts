import { expect, test } from 'vitest';
import { interceptors } from '../../src/workflows/interceptors.js';

const SIGNAL = { signalWorkflow: {} };
const RESULT = { resolveActivity: { result: { completed: {} } } };

/** Plays activations after a workflow task at second 1, and returns how many of them reached the workflow. */
function play(...activations: [second: number, historyLength: number, job: object][]) {
  const [{ activate }] = interceptors().internals!;
  let ran = -1;
  for (const [seconds, historyLength, job] of [[1, 10, SIGNAL], ...activations]) {
    const activation: any = { timestamp: { seconds, nanos: 5 }, historyLength, jobs: [job] };
    activate!({ activation, batchIndex: 0 }, () => void (ran += 1));
  }
  return ran;
}

test.each([SIGNAL, RESULT, { doUpdate: {} }, { fireTimer: {} }])(
  'a task fails if a query ran ahead of it, and %j has joined it since',
  (job) => expect(() => play([1, 15, RESULT], [1, 15, { queryWorkflow: {} }], [2, 19, job])).toThrow('ran ahead'),
);

test('a query that runs ahead is answered, and the task after the one that it ran ahead of is not held back', () => {
  expect(play([1, 15, RESULT], [1, 15, { queryWorkflow: {} }], [2, 23, RESULT], [3, 27, SIGNAL])).toBe(4);
});

test('confirming a cancellation is not running ahead', () => {
  expect(play([1, 10, { resolveActivity: { result: { cancelled: {} } } }], [2, 14, SIGNAL])).toBe(2);
});
