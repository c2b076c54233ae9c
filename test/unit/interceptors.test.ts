import { expect, test } from 'vitest';
import { interceptors } from '../../src/workflows/interceptors.js';

const SIGNAL = { signalWorkflow: {} };
const QUERY = { queryWorkflow: {} };

/** Plays activations after a workflow task at second 1. Returns the jobs that ran, and the commands that were added. */
function play(...activations: [second: number, historyLength: number, job: object, isReplaying?: boolean][]) {
  const [{ activate, concludeActivation }] = interceptors().internals!;
  const [ran, commands]: object[][] = [[], []];
  for (const [seconds, historyLength, job, isReplaying] of [[1, 10, SIGNAL], ...activations] as typeof activations) {
    const activation: any = { timestamp: { seconds, nanos: 5 }, historyLength, isReplaying, jobs: [job] };
    activate!({ activation, batchIndex: 0 }, () => void ran.push(job));
    commands.push(...concludeActivation!({ commands: [] }, (input) => input).commands);
  }
  return { ran: ran.slice(1), commands };
}

test('a query that runs ahead is answered without the events, and leaves one command that fails the next task', () => {
  expect(play([1, 15, SIGNAL], [1, 15, QUERY])).toEqual({
    ran: [QUERY],
    commands: [{ upsertWorkflowSearchAttributes: expect.anything() }],
  });
});

test.each([SIGNAL, QUERY])('the next task fails before %j can see a workflow that lacks those events', (job) => {
  expect(() => play([1, 15, SIGNAL], [1, 15, QUERY], [2, 99, job])).toThrow('ran ahead');
});

test.each<[string, Parameters<typeof play>[0]]>([
  ['a new task', [2, 14, SIGNAL]],
  ['a query after the last task', [1, 14, QUERY]],
  ['a cancellation that is confirmed within its task', [1, 10, { resolveActivity: { result: { cancelled: {} } } }]],
  ['a replayed task that has the time of the one before', [1, 14, SIGNAL, true]],
])('%s is not held back', (_what, activation) => {
  expect(play(activation, [3, 20, SIGNAL])).toEqual({ ran: [activation[2], SIGNAL], commands: [] });
});
