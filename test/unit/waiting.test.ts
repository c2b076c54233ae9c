// What waiting and reading cost Temporal.
import { EventEmitter, once } from 'node:events';
import { expect, test, vi } from 'vitest';
import { Operations } from '../../src/service/operation-cache.js';

function counted(maxAge: number) {
  const temporal = new EventEmitter();
  const operation = { revision: 1, status: 'slowing' };
  const query = vi.fn(async () => ({ ...operation }));
  const history = vi.fn(async ({ nextPageToken }) => {
    const events = nextPageToken ? await once(temporal, 'event') : [{}];
    return { history: { events }, nextPageToken: Uint8Array.of(1) };
  });
  const client: any = {
    options: {},
    withAbortSignal: (_, call) => call(),
    withDeadline: (_, call) => call(),
    workflowService: { getWorkflowExecutionHistory: history },
  };
  return {
    temporal,
    operation,
    query,
    history,
    operations: new Operations(client, { operation: query } as any, maxAge),
  };
}

test.for([1, 1000])('%i who wait cost one long poll of the history, and one query for a change', async (length) => {
  const { temporal, operation, query, history, operations } = counted(60_000);
  const waits = Array.from({ length }, () => operations.next('w', { after: 1, limit: 60_000 }));
  await vi.waitFor(() => expect(history).toHaveBeenCalledTimes(2));
  temporal.emit('event', { timerStartedEventAttributes: {} });
  await vi.waitFor(() => expect(history).toHaveBeenCalledTimes(3));
  expect(query).toHaveBeenCalledTimes(2);
  operation.revision = 2;
  temporal.emit('event', { workflowPropertiesModifiedEventAttributes: {} });
  expect(new Set((await Promise.all(waits)).map((found) => found!.revision))).toEqual(new Set([2]));
  expect(query).toHaveBeenCalledTimes(3);
});

test('a read is shared until it has been outwaited', async () => {
  const { operation, operations } = counted(50);
  const [first, second] = [operations.recent('w'), operations.recent('w')];
  expect(second).toBe(first);
  operation.revision = 2;
  await operations.shared.outwait();
  expect(await operations.recent('w')).toMatchObject({ revision: 2 });
});
