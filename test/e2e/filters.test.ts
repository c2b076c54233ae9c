// The filters of lists and counts, on Temporal's own visibility store.
import { expect, test } from 'vitest';
import { Lists } from '../../src/service/lists.js';
import { eventually, expectProblem } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, core, hung, failed, scaling } = await useScriptedStack();

// In this order, so that the clusters of one core are far apart in a list, which has the newest first.
await api.provision({ name: 'first', workers: 1 });
await Promise.all(['a', 'b', 'c'].map((name) => hung(`late-${name}`, { core: 'error' })));
const { operation: broken } = await failed('broken');
const { operation: scale } = await scaling('growing', 3);
await api.forTenant('zenith').provision({ name: 'short', workers: 2 });
core.cluster('short').breakNodes('default', 1);
await api.forTenant('zenith').refresh('short');

async function namesIn(path: string, limit = 50) {
  const names: string[] = [];
  for (let cursor = ''; cursor !== null;) {
    const { items, nextCursor } = await api.read(`/v1/${path}&limit=${limit}&cursor=${cursor}`);
    expect(nextCursor ? items.length : limit).toBe(limit);
    names.push(...items.map(({ name, cluster }) => name ?? cluster));
    cursor = nextCursor;
  }
  return names.sort();
}

const LATE = ['late-a', 'late-b', 'late-c'];

test.for<[string, string[]]>([
  ['clusters?status=error,failed', ['broken', ...LATE]],
  ['clusters?status=failed,failed', ['broken']],
  ['clusters?core=main', ['broken', 'first', 'growing', 'short']],
  ['clusters?core=error&prefix=late-a', ['late-a']],
  ['clusters?core=main&status=failed,error', ['broken']],
  ['clusters?core=gone', []],
  ['clusters?health=degraded&status=running', ['short']],
  ['clusters?health=ok&core=main&prefix=f', ['first']],
  ['operations?status=error,failed', ['broken', ...LATE]],
  ['operations?status=canceled,processing', ['growing']],
  ['operations?kind=scale', ['growing']],
  ['operations?core=error', LATE],
  ['operations?core=main&kind=provision&status=succeeded', ['first', 'growing', 'short']],
  [`operations?since=${scale.submittedAt}`, ['growing', 'short']],
  [`operations?until=${broken.submittedAt}`, ['first', ...LATE]],
  [`operations?since=${broken.submittedAt}&until=${scale.submittedAt}`, ['broken', 'growing']],
  ['operations?since=0000-01-01&until=9999-12-31T23:59:59-12:00&kind=scale', ['growing']],
  ['operations?since=9999-12-31', []],
])('%s, in full pages of any size', async ([path, names]) => {
  await eventually(async () => expect(await namesIn(path)).toEqual(names));
  for (const limit of [1, 2]) expect(await namesIn(path, limit)).toEqual(names);
});

test.for([
  ['has', { indexCore: true, indexHealth: true }],
  ['lacks', {}],
] as const)(
  'where Temporal %s the optional search attributes, each cluster is under one health',
  async ([, indexes]) => {
    const lists = new Lists(stack.client, indexes);
    await eventually(async () => {
      const found: string[] = [];
      for (const health of ['ok', 'degraded', 'missing', 'unknown'] as const) {
        const { items } = await lists.clusters('*', { health, core: 'main', limit: 50 });
        const counts = Object.entries(await lists.counts('*', { health, core: 'main' }));
        const counted = counts.flatMap(([status, count]) => Array(count).fill(status));
        expect(counted.sort()).toEqual(items.map(({ status }) => status).sort());
        found.push(...items.map(({ name }) => name));
      }
      expect(found.sort()).toEqual(['broken', 'first', 'growing', 'short']);
    });
  },
);

test('clusters and operations can be found by their core in Temporal', async () => {
  await eventually(async () => expect((await stack.client.workflow.count("DogwatchCore = 'error'")).count).toBe(6));
});

test("a tenant's filters stay within the tenant", async () => {
  const zenith = api.forTenant('zenith');
  for (const path of ['clusters?core=main', 'clusters?status=failed,running', 'operations?status=failed,succeeded']) {
    expect((await zenith.read(`/v1/${path}`)).items.map(({ tenant }) => tenant)).toEqual(['zenith']);
  }
});

test('a cursor fits only the filters that it came from, and a bad filter is named', async () => {
  const { nextCursor } = await api.read(`/v1/operations?until=2200-01-01&limit=1`);
  expectProblem(await api.get(`/v1/operations?until=2201-01-01&cursor=${nextCursor}`), 400, /^cursor: /);
  for (const query of ['status=error,', 'status=error,nope', 'status=', 'kind=build', "core=a'b", 'since=yesterday']) {
    expectProblem(await api.get(`/v1/operations?${query}`), 400, new RegExp(`^${query.split('=')[0]}: `));
  }
  expectProblem(await api.get('/v1/operations?until=2027-01-04T09:00:00+01:00'), 400, /%2B/);
});
