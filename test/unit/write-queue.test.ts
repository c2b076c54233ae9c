import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Refused } from '../../src/rule/refusal.js';
import { type Turn, WRITE_LIMITS, WriteQueue } from '../../src/service/write-queue.js';
import { unavailable } from '../../src/temporal/calls.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const pass = (ms = 0) => vi.advanceTimersByTimeAsync(ms);

interface Write {
  /** Set once the write has begun. */
  turn?: Turn;
  end?: (error?: Error) => void;
  error?: Refused;
}

function setUp() {
  const queue = new WriteQueue();
  let clusters = 0;
  function write(tenant = 'acme', workflowId = `c${(clusters += 1)}`, signal?: AbortSignal): Write {
    const state: Write = {};
    const run = (turn: Turn) =>
      new Promise<void>((resolve, reject) => {
        Object.assign(state, { turn, end: (error?: Error) => (error ? reject(error) : resolve()) });
      });
    queue.run({ tenant, workflowId, signal }, run).catch((error) => (state.error = error));
    return state;
  }
  const many = (length: number, tenant?: string, workflowId?: string) =>
    Array.from({ length }, () => write(tenant, workflowId));
  return { queue, write, many };
}

const begun = (writes: Write[]) => writes.filter(({ turn }) => turn).length;
const refused = (writes: Write[]) => writes.filter(({ error }) => error).length;
const notApplied = (message: RegExp) => ({
  message: expect.stringMatching(message),
  refusal: { code: 'unavailable' },
  mayHaveApplied: false,
});

test('12 writes run, 100 of one tenant wait in their order, and the rest are refused at once', async () => {
  const writes = setUp().many(120);
  await pass();
  expect([begun(writes), refused(writes)]).toEqual([12, 8]);
  expect(writes[112].error).toMatchObject(notApplied(/waiting for Temporal/));
  writes[3].end!();
  await pass();
  expect([begun(writes), begun(writes.slice(0, 13))]).toEqual([13, 13]);
});

test("a tenant that fills its share leaves room for another's write, which goes next", async () => {
  const { write, many } = setUp();
  const flood = many(500);
  const other = write('zenith');
  await pass();
  flood[0].end!();
  await pass();
  expect([begun([other]), begun(flood)]).toEqual([1, 12]);
});

test('however many tenants write, 200 wait at most', async () => {
  const { many } = setUp();
  const writes = Array.from({ length: 300 }, (_, index) => many(2, `t${index}`)).flat();
  await pass();
  expect(writes.length - begun(writes) - refused(writes)).toBe(200);
});

test('a busy cluster runs two writes, has 80 places, and holds up no other cluster', async () => {
  const { write, many } = setUp();
  const busy = many(90, 'acme', 'busy');
  const other = write();
  await pass();
  expect([begun(busy), refused(busy), begun([other])]).toEqual([2, 8, 1]);
  expect(busy[82].error).toMatchObject(notApplied(/for this cluster/));
});

test("a write that waits for a slow core gives up its slot, and keeps its place among its cluster's two", async () => {
  const { write, many } = setUp();
  const slow = [...many(3, 'acme', 'slow'), ...many(10)];
  const other = write();
  await pass(50);
  for (const { turn } of slow) turn?.onAccepted();
  await pass(149);
  expect(begun([other])).toBe(0);
  await pass(1);
  expect([begun([other]), begun(slow)]).toEqual([1, 12]);
});

test('a write whose client has gone, or whose turn does not come, is never sent', async () => {
  const { write, many } = setUp();
  const running = many(2, 'acme', 'busy');
  const client = new AbortController();
  const waiting = [write('acme', 'busy', client.signal), write('acme', 'busy'), write('a', 'b', AbortSignal.abort())];
  client.abort();
  await pass();
  expect(waiting.map(({ error }) => error?.message)).toEqual([
    'The client has gone.',
    undefined,
    'The client has gone.',
  ]);
  await pass(WRITE_LIMITS.waitMs);
  expect(waiting[1].error).toMatchObject(notApplied(/waited 15 s/));
  for (const { end } of running) end!();
  await pass();
  expect(begun(waiting)).toBe(0);
});

test('in an outage the waiting writes are refused with the first that was sent, which alone is in doubt', async () => {
  const writes = setUp().many(50);
  await pass(8000);
  writes[0].turn!.mayHaveApplied = true;
  writes[0].end!(unavailable('No answer.'));
  await pass();
  expect(writes[0].error).toMatchObject({ mayHaveApplied: true });
  expect(begun(writes)).toBe(12);
  for (const { error } of writes.slice(12)) expect(error).toMatchObject(notApplied(/^No answer/));
});

test('a write that fails at once, or while others are answered, is no outage', async () => {
  const writes = setUp().many(50);
  await pass(10);
  writes[0].end!(unavailable('Paused.'));
  await pass(4000);
  writes[1].end!();
  await pass(4000);
  writes[2].end!(unavailable('No answer.'));
  await pass();
  expect([begun(writes), refused(writes)]).toEqual([15, 2]);
});

test('a process that stops refuses what waits, and lets the running writes finish', async () => {
  const { queue, write, many } = setUp();
  const writes = many(13);
  queue.endWaits();
  writes.push(write());
  await pass();
  expect([begun(writes), refused(writes)]).toEqual([12, 2]);
  expect(writes[13].error).toMatchObject(notApplied(/stopping/));
});
