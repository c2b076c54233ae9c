// The report, over HTTP and on the command line, of operations that really took each way through the rule.
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { accepted, eventually, expectProblem } from '../support/api.js';
import { SPEED, useScriptedStack } from '../support/scripted-stack.js';
import { MAIN } from '../support/stack.js';

const { stack, api, hung, failed } = await useScriptedStack();

async function stalled(name: string, status: string) {
  const { cluster, operation } = await hung(name, { core: status });
  return { cluster, operation: await api.until(operation, status) };
}

async function slow() {
  const { cluster, operation } = await stalled('slow', 'slowing');
  cluster.finish();
  return api.until(operation, 'succeeded');
}

async function resynced() {
  const { cluster, operation } = await stalled('late', 'error');
  cluster.finish();
  accepted(await api.retry(operation));
  await api.until(operation, 'succeeded');
}

async function restarted() {
  const { cluster, operation } = await failed('again');
  cluster.hangs = false;
  accepted(await api.retry(operation));
  await api.until(operation, 'succeeded');
}

async function terminated() {
  const { operation } = await hung('ended');
  await stack.client.workflow.getHandle(operation.workflowId).terminate();
}

const [{ submittedAt, finishedAt }] = await Promise.all([
  slow(),
  resynced(),
  restarted(),
  terminated(),
  stalled('stuck', 'error'),
  hung('busy'),
]);
const last = await api.forTenant('acme').provision({ name: 'shop', workers: 1 });

const took = Date.parse(finishedAt) - Date.parse(submittedAt);
const NONE = { succeeded: 0, slowed: 0, timedOut: 0, failed: 0, resynced: 0, restarted: 0 };
const ITEMS = [
  { ...NONE, core: 'error', kind: 'provision', total: 2, succeeded: 1, stuck: 1, slowed: 2, timedOut: 2, resynced: 1 },
  { ...NONE, core: 'main', total: 4, succeeded: 2, canceled: 1, inProgress: 1, failed: 1, restarted: 1 },
  { ...NONE, core: 'slowing', total: 1, succeeded: 1, slowed: 1, p50: took, p95: took },
];

/** Temporal's visibility store may lag by a moment. */
const settled = () =>
  eventually(async () => {
    const report = await api.read('/v1/report');
    expect(report.items).toMatchObject(ITEMS);
    return report;
  });

function dogwatch(...args: string[]) {
  const env = { DOGWATCH_URL: api.url, DOGWATCH_TOKEN: undefined, DOGWATCH_TENANT: undefined, FORCE_COLOR: undefined };
  return execa(process.execPath, [MAIN, 'report', ...args], { env, reject: false });
}

test('it counts what happened to every tenant, and says how far back it reaches', async () => {
  const { items, complete, generatedAt, retention, retainedSince } = await settled();
  expect(complete).toBe(true);
  expect(items[2].histogram.pending).toEqual([1, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
  expect(items[1].deadlines.slowing.median).toBe((30 * 86_400_000) / SPEED);
  const { config } = await stack.client.workflowService.describeNamespace({
    namespace: stack.client.options.namespace,
  });
  expect(retention).toBe(Number(config!.workflowExecutionRetentionTtl!.seconds) * 1000);
  expect(Date.parse(generatedAt) - Date.parse(retainedSince)).toBe(retention);
});

test('a tenant or a period narrows it, and any valid period is served', async () => {
  await settled();
  const totals = async (query: string, caller = api) =>
    (await caller.read(`/v1/report?${query}`)).items.map(({ total }) => total);
  expect(await totals('', api.forTenant('acme'))).toEqual([1]);
  expect(await totals(`since=${last.submittedAt}`)).toEqual([1]);
  expect(await totals(`until=${last.submittedAt}`)).toEqual([2, 3, 1]);
  expect(await totals('since=0000-01-01T00:00:00%2B23:59&until=9999-12-31T23:59:59-23:59')).toEqual([2, 4, 1]);
  expect(await totals('since=9999-12-31&until=0000-01-01')).toEqual([]);
  expectProblem(await api.get('/v1/report?since=yesterday'), 400, /^since: must be a date/);
});

test('dogwatch report prints it as a table, as JSON and as CSV', async () => {
  const { items } = await settled();
  const [table, json, csv] = await Promise.all([
    dogwatch('--since', '1d'),
    dogwatch('--json'),
    dogwatch('--csv', '--tenant', 'acme'),
  ]);
  expect(table.stdout).toMatch(/^CORE +KIND +TOTAL +SUCCEEDED +RATE +SLOWED +TIMED OUT +FAILED +RESYNCED +RESTARTED/m);
  expect(table.stdout).toMatch(/^main +provision +4 +2 +67% +0 +0 +1 +0 +1 /m);
  expect(table.stdout).toMatch(/^slowing +provision +0 +1 +0 /m);
  expect(table.stderr).toMatch(/^Temporal keeps finished operations for \d+ days?, so the report reaches back to /);
  expect(JSON.parse(json.stdout).items).toEqual(items);
  expect(csv.stdout).toMatch(/^core,kind,total,.*\nmain,provision,1,1,0,0,0,0,0,.*,true$/);
});

test('dogwatch report says when a period is empty, and which flag is wrong', async () => {
  const runs = await Promise.all([
    dogwatch('--until', '2020-01-01'),
    dogwatch('--since', '7'),
    dogwatch('--since', '1d', '--until', '7d'),
    dogwatch('--csv', '--json'),
  ]);
  expect(runs.map(({ exitCode, stdout, stderr }) => `${exitCode} ${stdout}${stderr}`)).toEqual([
    expect.stringMatching(/^0 No operation was found in this period/),
    expect.stringMatching(/^1 error: option '--since <time>' .* must be a duration such as 7d/),
    expect.stringMatching(/^1 error: --since .* must be earlier than --until/),
    expect.stringMatching(/^1 error: option '--csv' cannot be used with option '--json'/),
  ]);
});
