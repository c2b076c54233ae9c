// Long-lived workflows, with the largest orders and messages that Dogwatch accepts.
import { setTimeout as sleep } from 'node:timers/promises';
import proto from '@temporalio/proto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { accepted, eventually, type Reply } from '../support/api.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { createStack } from '../support/stack.js';

const TIMES = Number(process.env.DOGWATCH_CHAOS_REPEATS || 1000);
// With fewer repeats, no history would be long enough to continue as new.
if (!Number.isInteger(TIMES) || TIMES < 60 || TIMES > 5000)
  throw new Error('DOGWATCH_CHAOS_REPEATS must be 60 to 5000.');
/** Temporal refuses at 50 MiB of history and 2 MiB of payload. The events have to replay within one workflow task. */
const ALLOWED = { events: 450, bytes: 10 * 2 ** 20, payload: 256 * 2 ** 10 };

const core = await startScriptedCore();
const stack = await createStack({
  config: { cores: { main: { type: 'http', url: core.url } } },
  // In memory, and with its task queue read without pause, the dev server takes half the time.
  temporalFlags: [
    '--dynamic-config-value=history.transferProcessorMaxPollRPS=1000',
    '--dynamic-config-value=history.visibilityProcessorMaxPollRPS=5',
  ],
});
const api = stack.http;
const { client } = stack;
beforeAll(() => stack.start());
afterAll(() => stack.close().finally(core.close));

const groups = Array.from({ length: 100 }, (_, index) => ({ name: `g${index}`.padEnd(63, 'x'), workers: 0 }));
const largest = (name: string) => ({ name, groups, parameters: { padding: 'x'.repeat(54_000) } });

/** Sends a request once the core has seen the work before it, and again for as long as that work is in the way. */
async function next(seen: () => boolean, send: () => Promise<Reply>) {
  for (const end = Date.now() + 60_000; Date.now() < end; await sleep(30)) {
    const reply = seen() && (await send());
    if (reply && reply.status !== 409 && reply.status !== 503) return accepted(reply);
  }
  throw new Error('The work before it never ended.');
}

/**
 * Reads every history of a cluster and its operations. An event's size bounds the size of each payload in it.
 * The workflow `continued` must have continued as new, or the test has not shown that its history is bounded.
 */
async function measure(name: string, workflows: number, continued: string) {
  const runs = await eventually(async () => {
    const listed: { workflowId: string; runId: string }[] = [];
    for await (const run of client.workflow.list({ query: `DogwatchCluster = '${name}'` })) listed.push(run);
    expect(new Set(listed.map(({ workflowId }) => workflowId)).size).toBe(workflows);
    expect(listed.filter(({ workflowId }) => workflowId === continued).length, 'its runs').toBeGreaterThan(1);
    return listed;
  });
  const most = { runs: runs.length, events: 0, bytes: 0, payload: 0 };
  for (const { workflowId, runId } of runs) {
    const { events } = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    const sizes = events!.map((event) => proto.temporal.api.history.v1.HistoryEvent.encode(event).len);
    most.events = Math.max(most.events, sizes.length);
    most.bytes = Math.max(
      most.bytes,
      sizes.reduce((sum, size) => sum + size),
    );
    most.payload = Math.max(most.payload, ...sizes);
  }
  console.log(name, most);
  for (const [what, limit] of Object.entries(ALLOWED)) expect(most[what], what).toBeLessThan(limit);
}

test.concurrent(`${TIMES} scales of one cluster stay inside Temporal's limits`, async () => {
  let operation = await api.provision(largest('scaled'));
  const { begun, calls } = core.cluster('scaled');
  for (let workers = 1; workers <= TIMES; workers++) {
    operation = await next(
      () => begun.length === workers && calls.at(-1)!.verb === 'observe',
      () => api.scale('scaled', { group: groups[0].name, workers }, `scale-${workers}`),
    );
  }
  await api.until(operation, 'succeeded');
  expect((await api.cluster('scaled')).groups[0].workers).toBe(TIMES);
  expect(begun).toHaveLength(TIMES + 1);
  await measure('scaled', TIMES + 2, 'default:cluster:scaled');
});

test.concurrent(`${TIMES} retries of one operation stay inside Temporal's limits`, async () => {
  let offered = 0;
  core.cluster('retried').intercept = ({ verb, body }) => {
    if (verb !== 'start' || body.attempt > TIMES) return;
    offered = body.attempt;
    return { status: 422, body: { code: 'quota', message: 'x'.repeat(2000) } };
  };
  const operation = accepted(await api.create(largest('retried')));
  for (let attempt = 1; attempt <= TIMES; attempt++) {
    await next(
      () => offered === attempt,
      () => api.retry(operation, { attempt }),
    );
  }
  await api.until(operation, { status: 'succeeded', attempt: TIMES + 1 });
  expect((await api.cluster('retried')).status).toBe('running');
  await measure('retried', 2, operation.workflowId);
});
