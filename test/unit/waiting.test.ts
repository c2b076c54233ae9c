// What waiting and reading cost Temporal.
import { EventEmitter, once } from 'node:events';
import { expect, test, vi } from 'vitest';
import { OperationCache } from '../../src/service/operation-cache.js';
import { withoutLimitRetries } from '../../src/temporal/limits.js';
import { temporalClient } from '../support/temporal-client.js';

function counted(ttlMs: number) {
  const temporal = new EventEmitter();
  const operation = { revision: 1, status: 'slowing' };
  const read = vi.fn(async () => ({ ...operation }));
  const history = vi.fn(async ({ nextPageToken }) => {
    const events = nextPageToken ? await once(temporal, 'event') : [{}];
    return { history: { events }, nextPageToken: Uint8Array.of(1) };
  });
  const client = temporalClient('127.0.0.1:1');
  withoutLimitRetries(client).workflowService.getWorkflowExecutionHistory = history as any;
  return {
    temporal,
    operation,
    read,
    history,
    operations: new OperationCache(client, read as any, ttlMs),
  };
}

test.for([1, 1000])(
  '%i waiting requests cost one long poll of the history, and one read for a change',
  async (length) => {
    const { temporal, operation, read, history, operations } = counted(60_000);
    const waits = Array.from({ length }, () => operations.waitForChange('w', { after: 1, timeoutMs: 60_000 }));
    await vi.waitFor(() => expect(history).toHaveBeenCalledTimes(2));
    temporal.emit('event', { timerStartedEventAttributes: {} });
    await vi.waitFor(() => expect(history).toHaveBeenCalledTimes(3));
    expect(read).toHaveBeenCalledTimes(2);
    operation.revision = 2;
    temporal.emit('event', { workflowPropertiesModifiedEventAttributes: {} });
    expect(new Set((await Promise.all(waits)).map((found) => found!.revision))).toEqual(new Set([2]));
    expect(read).toHaveBeenCalledTimes(3);
  },
);

test('a read is shared until it has expired', async () => {
  const { operation, operations } = counted(50);
  const [first, second] = [operations.get('w'), operations.get('w')];
  expect(second).toBe(first);
  operation.revision = 2;
  await operations.waitForExpiry();
  expect(await operations.get('w')).toMatchObject({ revision: 2 });
});
