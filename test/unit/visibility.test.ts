// What lists and counts cost Temporal, and how they share its rate limit.
import { once } from 'node:events';
import { createServer } from 'node:http2';
import { Client, Connection } from '@temporalio/client';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { CLUSTER_STATUSES } from '../../src/rule/status.js';
import { GroupedCounts } from '../../src/service/grouped-counts.js';
import { SharedAnswers } from '../../src/service/shared-answers.js';
import { METRICS, VisibilityBudget } from '../../src/service/visibility-budget.js';
import { isOverLimit, withoutLimitRetries } from '../../src/temporal/limits.js';

const OVER_LIMIT = Object.assign(new Error(), { code: 8, details: 'namespace rate limit exceeded', metadata: {} });
const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Temporal's limiter: a token bucket that holds one second's calls. */
function limitedTo(rate: number) {
  let [tokens, at] = [rate, Date.now()];
  const temporal = {
    refused: 0,
    async call() {
      [tokens, at] = [Math.min(rate, tokens + ((Date.now() - at) * rate) / 1000), Date.now()];
      const allowed = tokens >= 1;
      if (allowed) tokens -= 1;
      else temporal.refused += 1;
      await sleep(5);
      if (!allowed) throw OVER_LIMIT;
    },
  };
  return temporal;
}

/** Makes one call after another for a minute, and resolves with how long each took. */
async function keepCalling(call: () => Promise<unknown>, pauseMs = 0) {
  const waits: number[] = [];
  for (const end = Date.now() + 60_000; Date.now() < end; await sleep(pauseMs)) {
    const began = Date.now();
    await call();
    waits.push(Date.now() - began);
  }
  return waits;
}

async function afterAMinute<T>(work: Promise<T>) {
  const [result] = await Promise.all([work, vi.advanceTimersByTimeAsync(70_000)]);
  return result;
}

describe('on a simulated clock', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  test('a call does not wait while Temporal refuses none', async () => {
    const [budget, temporal] = [new VisibilityBudget(), limitedTo(10)];
    const waits = await afterAMinute(keepCalling(() => budget.run('acme', temporal.call), 200));
    expect(new Set(waits)).toEqual(new Set([5]));
  });

  test.for([10, 30, 100])('two busy processes use most of a limit of %i, and share it', async (limit) => {
    const temporal = limitedTo(limit);
    const busy = (budget: VisibilityBudget) => keepCalling(() => budget.run('acme', temporal.call));
    const made = await afterAMinute(Promise.all([busy(new VisibilityBudget()), busy(new VisibilityBudget())]));
    for (const { length } of made) expect(length).toBeGreaterThan(0.3 * 60 * limit);
    expect(made.flat().length).toBeGreaterThan(0.8 * 60 * limit);
    expect(temporal.refused).toBeLessThan(120);
  });

  test("a tenant's flood holds up neither another tenant nor the metrics of another process", async () => {
    const [api, worker, temporal] = [new VisibilityBudget(), new VisibilityBudget(), limitedTo(10)];
    const flood = () => keepCalling(() => api.run('greedy', temporal.call).catch(() => undefined));
    const scrape = () => Promise.all([1, 2, 3, 4].map(() => worker.run(METRICS, temporal.call)));
    const [quiet, scrapes] = await afterAMinute(
      Promise.all([
        keepCalling(() => api.run('quiet', temporal.call), 1000),
        keepCalling(scrape, 5000),
        ...Array.from({ length: 100 }, flood),
      ]),
    );
    expect(Math.max(...quiet, ...scrapes)).toBeLessThan(1000);
  });

  test('a call that never gets through fails within 8 s, and names the limit', async () => {
    const failure = new VisibilityBudget().run('acme', limitedTo(0).call).catch((error) => error.refusal);
    await vi.advanceTimersByTimeAsync(7500);
    expect(await failure).toEqual({ code: 'unavailable', message: expect.stringContaining('namespaceRPS.visibility') });
  });

  test.for([
    [true, 'the last answer', 1],
    [false, 'the new answer', 2],
  ] as const)('with the budget paced: %s, a slow read gives its callers %s', async ([paced, , wanted]) => {
    const answers = new SharedAnswers({ paced });
    await answers.get(['question'], async () => ({ version: 1 }));
    const read = vi.fn(() => sleep(3000).then(() => ({ version: 2 })));
    const got = await afterAMinute(Promise.all([1, 2, 3].map(() => answers.get(['question'], read))));
    expect(got).toEqual(Array(3).fill({ version: wanted }));
    expect(read).toHaveBeenCalledTimes(1);
    expect(await answers.get(['question'], async () => ({ version: 3 }))).toEqual({ version: 3 });
  });
});

test.for<[Record<string, number>, number]>([
  [{}, 1],
  [{ running: 40, error: 3, failed: 1 }, 1],
  [{ running: 9000, provisioning: 20, error: 3 }, 2],
  [{ running: 9000, slowing: 500, pending: 500, error: 3 }, 4],
  [Object.fromEntries(CLUSTER_STATUSES.map((status) => [status, 100])), 8],
])('the counts %j are exact, and cost %i calls from the second read on', async ([fleet, calls]) => {
  const having = (terms: string[]) =>
    Object.entries(fleet).flatMap(([status, length]) =>
      terms.join().includes(`'${status}'`) ? Array(length).fill({ attributes: { status } }) : [],
    );
  const count = vi.fn(async (terms) => having(terms).length);
  const page = vi.fn(async (terms, { limit }) => {
    const items = having(terms);
    return { items: items.slice(0, limit), nextCursor: items.length >= limit ? 'more' : null };
  });
  const grouped = new GroupedCounts();
  for (let round = 0; round < 2; round++) {
    for (const mock of [count, page]) mock.mockClear();
    const counts = await grouped.read({ count, page }, { terms: [], by: 'status', values: CLUSTER_STATUSES });
    expect(counts).toEqual(Object.fromEntries(CLUSTER_STATUSES.map((status) => [status, fleet[status] ?? 0])));
  }
  expect(count.mock.calls.length + page.mock.calls.length).toBe(calls);
});

test('a client without retries at a limit calls once, with the API key and the headers of the original', async () => {
  const seen: object[] = [];
  const server = createServer().on('stream', (stream, headers) => {
    seen.push(headers);
    stream.respond({ 'content-type': 'application/grpc', 'grpc-status': 8 }, { endStream: true });
  });
  server.on('session', (session) => onTestFinished(() => session.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const address = `127.0.0.1:${(server.address() as any).port}`;
  const connection = Connection.lazy({ address, tls: false, apiKey: 'secret', metadata: { region: 'north' } });
  const { workflowService } = withoutLimitRetries(new Client({ connection }));
  expect(await workflowService.countWorkflowExecutions({}).catch(isOverLimit)).toBe(true);
  expect(seen).toMatchObject([{ authorization: 'Bearer secret', region: 'north' }]);
});
