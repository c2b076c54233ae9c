// The `spec` and `version` that a core is sent.
import { describe, expect, test } from 'vitest';
import { accepted } from '../../support/api.js';
import { alsoReport, api, begun, fail, finish, provisioning, retried, running, scaling } from './context.js';

function sizesIn({ spec }) {
  return Object.fromEntries(Object.entries<any>(spec.groups).map(([name, { workers }]) => [name, workers]));
}

describe.concurrent("a job's spec", () => {
  test('has every group of a provision, with its bounds', async () => {
    const { operation } = await provisioning('shape', { groups: { web: { workers: 3, min: 1, max: 20 }, db: 4 } });
    expect((await begun(operation)).spec).toEqual({
      groups: {
        web: { workers: 3, min: 1, max: 20, parameters: {} },
        db: { workers: 4, min: 0, max: 5000, parameters: {} },
      },
    });
    await finish(operation);
  });

  test("gives another group its running scale's target, else its `desired`, else its `total`", async () => {
    const cluster = await running('siblings', { core: 'concurrent', groups: { web: 2, gpu: 3, db: 4, batch: 5 } });
    const gpu = await scaling('siblings', { group: 'gpu', workers: 6 });
    const groups = {
      web: { ready: 2, total: 2 },
      gpu: { ready: 3, total: 3, desired: 3 },
      db: { ready: 4, total: 5, desired: 7 },
      batch: { ready: 8, total: 9 },
      unrecorded: { ready: 1, total: 1 },
    };
    cluster.facts = { ready: true, groups };
    const web = accepted(await api.scale('siblings', { group: 'web', workers: 10 }));
    const job = await begun(web);
    expect(job.groups).toEqual({ web: 10 });
    expect(sizesIn(job)).toEqual({ web: 10, gpu: 6, db: 7, batch: 9, unrecorded: 1 });
    await Promise.all([finish(gpu), finish(web)]);
  });

  test("does not carry out another group's failed scale", async () => {
    await running('not-carried', { groups: { web: 2, db: 4 }, script: { reports: [] } });
    await fail(await scaling('not-carried', { group: 'db', workers: 1 }));
    const web = await scaling('not-carried', { group: 'web', workers: 3 });
    expect(sizesIn(await begun(web))).toEqual({ web: 3, db: 4 });
    await finish(web);
  });

  test('is read afresh for a restart', async () => {
    const cluster = await running('afresh', { groups: { web: 2, db: 4 } });
    const web = await fail(await scaling('afresh', { group: 'web', workers: 3 }));
    cluster.resize('db', 9);
    await retried(web);
    expect([await begun(web, 1), await begun(web, 2)].map(sizesIn)).toEqual([
      { web: 3, db: 4 },
      { web: 3, db: 9 },
    ]);
    await finish(web, 2);
  });
});

describe.concurrent("a job's version", () => {
  test("is the core's `desiredVersion`, else its `version`, else the ordered one", async () => {
    const cluster = await running('versions', { version: 'v1.33.0' });
    const sent = [cluster.begun[0].body.version];
    for (const facts of [{}, { version: 'v1.34.3' }, { version: 'v1.34.3', desiredVersion: 'v1.35.0' }]) {
      alsoReport(cluster, facts);
      const scale = await scaling('versions', { workers: 3 + sent.length });
      sent.push((await begun(scale)).version);
      await finish(scale);
    }
    expect(sent).toEqual(['v1.33.0', 'v1.33.0', 'v1.34.3', 'v1.35.0']);
  });

  test('is the last that the core reported, when the core no longer reports one', async () => {
    const cluster = await running('upgraded', { version: 'v1.33.0' });
    alsoReport(cluster, { version: 'v1.34.3' });
    await api.refresh('upgraded');
    cluster.intercept = undefined;
    const scale = await scaling('upgraded', { workers: 4 });
    expect(await api.cluster('upgraded')).toMatchObject({ version: 'v1.34.3' });
    expect(await begun(scale)).toMatchObject({ version: 'v1.34.3' });
    await finish(scale);
  });
});
