import { expect, test } from 'vitest';
import { accepted, eventually } from '../support/api.js';
import { NEW_FACTS } from '../support/scripted-cluster.js';
import { RESTING, useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, core } = await useScriptedStack({
  ownTemporal: true,
  cores: (url) => ({
    fleet: { type: 'http', url, features: ['list'], discover: true, timeouts: { provision: RESTING.main } },
  }),
});

async function fleet() {
  const { items } = await api.read('/v1/clusters');
  return items.map(({ tenant, name, status, groups }) => `${tenant}/${name} ${status} ${groups[0].total}`).sort();
}

test("after Temporal's database is deleted, every cluster comes back under its tenant and name, and nothing is built", async () => {
  const standing = { ready: true, groups: { default: { ready: 4, total: 4 } } };
  const clusters = [
    core.cluster('shop', { reports: NEW_FACTS }),
    core.cluster('half-built', { reports: NEW_FACTS, hangs: true }),
    core.existing('older', { ...standing, createdAt: '2021-01-01T00:00:00Z' }, { name: 'blog', tenant: 'other' }),
  ];
  await api.forTenant('acme').provision({ name: 'shop', workers: 2, core: 'fleet' });
  accepted(await api.forTenant('other').create({ name: 'half-built', workers: 3, core: 'fleet' }));
  clusters.push(
    core.existing('newer', { ...standing, createdAt: '2022-01-01T00:00:00Z' }, { name: 'blog', tenant: 'other' }),
  );
  const expected = [
    'acme/shop running 2',
    'other/blog running 4',
    expect.stringMatching(/^other\/blog-\w{8} running 4$/),
    'other/half-built provisioning 3',
  ];
  await eventually(async () => expect(await fleet()).toEqual(expected));
  const [before, logs] = [await fleet(), clusters.map(({ log }) => [...log])];

  await stack.loseDatabase();
  await stack.start();

  await eventually(async () => expect(await fleet()).toEqual(before));
  expect((await api.read('/v1/operations')).items).toMatchObject([{ cluster: 'half-built', trigger: 'external' }]);
  clusters[1].finish();
  await api.forTenant('other').untilCluster('half-built', { status: 'running' });
  expect(clusters.map(({ log }) => log)).toEqual(logs);
  await api.forTenant('acme').until(accepted(await api.forTenant('acme').scale('shop', { workers: 5 })), 'succeeded');
  expect(clusters[0].facts!.groups.default.ready).toBe(5);
});
