// How retryAll paces its retries, and what it makes of each answer. test/commands/on-call.test.ts runs it on the product.
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { describeTally } from '../../src/client/display/tally.js';
import { DogwatchError, retryAll, tallyOf } from '../../src/client/index.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const stalled = (id: string, fields = {}): any => ({
  id,
  tenant: 'acme',
  cluster: id,
  status: 'error',
  attempt: 1,
  ...fields,
});
const after = (ms: number, outcome: string) => (operation) =>
  new Promise((resolve) => setTimeout(resolve, ms, { outcome, operation }));
const hangs = () => new Promise(() => {});
const fails =
  (message: string, status?: number, fields = {}) =>
  () =>
    Promise.reject(Object.assign(new DogwatchError(message, { status }), fields));

/** `answers` says by id what a retry does. */
function clientWith(answers: Record<string, (operation) => unknown>) {
  const [began, sent] = [Date.now(), [] as string[]];
  const forTenant = (tenant: string) => ({
    async retryAndWait(operation) {
      sent.push(`${tenant}/${operation.id} at ${Date.now() - began}`);
      return (answers[operation.id] ?? after(0, 'restarted'))(operation);
    },
  });
  return { api: { forTenant } as any, sent };
}

async function finish<T>(work: Promise<T>) {
  await vi.runAllTimersAsync();
  return work;
}

test("retries are spaced, a few at a time, each in its operation's tenant and each once", async () => {
  const slow = after(1000, 'resynced');
  const { api, sent } = clientWith({ a: slow, b: slow, c: slow });
  const operations = [stalled('a'), stalled('b', { tenant: 'zenith' }), stalled('a'), stalled('c'), stalled('d')];
  const progress: string[] = [];
  const onProgress = ({ operation }, done, total) => progress.push(`${operation.id} ${done}/${total}`);
  const results = await finish(retryAll(api, operations, { concurrency: 2, intervalMs: 100, onProgress }));
  expect(sent).toEqual(['acme/a at 0', 'zenith/b at 100', 'acme/c at 1000', 'acme/d at 1100']);
  expect(progress).toEqual(['a 1/4', 'b 2/4', 'd 3/4', 'c 4/4']);
  expect(results.map(({ operation }) => operation.id)).toEqual(['a', 'b', 'c', 'd']);
});

test("a cluster's operations take turns, and hold up no cluster of the same name in another tenant", async () => {
  const { api, sent } = clientWith({ web: after(5000, 'resynced') });
  const operations = [stalled('web'), stalled('gpu'), stalled('other', { tenant: 'zenith' })];
  await finish(
    retryAll(
      api,
      operations.map((each) => ({ ...each, cluster: 'shop' })),
    ),
  );
  expect(sent).toEqual(['acme/web at 0', 'zenith/other at 500', 'acme/gpu at 5000']);
});

test('every kind of answer has its outcome, and none stops the rest', async () => {
  const answers = {
    hanging: hangs,
    unreachable: (operation) => ({
      outcome: 'retry-refused',
      operation: { ...operation, reason: { message: 'Down.' } },
    }),
    blocked: fails('Group "web" is scaling.', 409, { problem: { operation: 'web' } }),
    again: fails('Not attempt 1.', 409),
    done: fails('It is succeeded.', 409),
    canceled: after(0, 'canceled'),
    forbidden: fails('No.', 403),
    expired: fails('Expired.', 401, { resent: true }),
    lost: fails('Cannot reach Dogwatch.'),
    broken: fails('Internal error.', 500),
    busy: fails('Busy.', 503, { resent: true, mayHaveApplied: false }),
    resynced: after(0, 'resynced'),
    restarted: after(0, 'restarted'),
  };
  const { api } = clientWith(answers);
  const results = await finish(
    retryAll(
      api,
      Object.keys(answers).map((id) => stalled(id)),
      { concurrency: 1 },
    ),
  );
  const doubt = 'The retry may still take effect.';
  expect(results.map(({ outcome, message }) => [outcome, message])).toEqual([
    ['unknown', `There was no answer within 120 s. ${doubt}`],
    ['refused', 'Down.'],
    ['refused', 'Group "web" is scaling.'],
    ['skipped', 'Not attempt 1.'],
    ['skipped', 'It is succeeded.'],
    ['skipped', 'It was canceled meanwhile.'],
    ['refused', 'No.'],
    ['unknown', `Expired. ${doubt}`],
    ['unknown', `Cannot reach Dogwatch. ${doubt}`],
    ['unknown', `Internal error. ${doubt}`],
    ['refused', 'Busy.'],
    ['resynced', undefined],
    ['restarted', undefined],
  ]);
  expect(describeTally(tallyOf(results))).toBe('1 resynced, 1 restarted, 4 refused, 3 skipped, 4 with no outcome yet.');
});

test('an abort sends no further retry, and gives those under way a moment', async () => {
  const { api, sent } = clientWith({ a: hangs, b: after(1000, 'resynced') });
  const [controller, began] = [new AbortController(), Date.now()];
  setTimeout(() => controller.abort(), 700);
  const operations = ['a', 'b', 'c', 'd', 'e'].map((id) => stalled(id));
  const results = await finish(retryAll(api, operations, { signal: controller.signal }));
  expect(sent).toEqual(['acme/a at 0', 'acme/b at 500']);
  expect(Date.now() - began).toBe(3700);
  expect(describeTally(tallyOf(results), 5)).toBe(
    '1 resynced, 0 restarted, 0 refused, 1 with no outcome yet, 3 not tried.',
  );
  expect(await retryAll(api, operations, { signal: controller.signal })).toEqual([]);
});
