import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { objectName } from '../../../src/cores/cluster-api/objects.js';
import { createEnvironment } from '../../support/capi-environment.js';
import { call, refusal, test } from './context.js';
import { createPlain, grantEverywhere, listedIds } from './fleet.js';

export function identityTests() {
  test('a Cluster is listed under the id, tenant and name that Dogwatch gave it, or else under its own', async ({
    environment,
    capi,
    core,
    cluster,
    provision,
  }) => {
    await provision({ a: 1 }, { parameters: { password: 'hunter2' } });
    const labeled = await createPlain(capi, 'labeled', {}, { labels: { team: 'red' } });
    const bare = await createPlain(capi, 'unlabeled');
    const listing = await core.list!(call());
    expect(listing).toMatchObject({
      items: [{ id: labeled.id, name: 'labeled', tenant: environment.namespace }, cluster, { id: bare.id }],
      problems: [],
    });
    expect(JSON.stringify(listing)).not.toContain('hunter2');
    const { items } = await environment.open({ tenantLabel: 'team' }).list!(call());
    expect(items.map(({ tenant }) => tenant)).toEqual(['red', 'acme', undefined]);
  });

  test("the selector hides other people's Clusters from the list and from adoption, but not from a direct read", async ({
    environment,
    capi,
    cluster,
    provision,
  }) => {
    await provision({ a: 1 });
    const [prod, dev] = await Promise.all(
      ['prod', 'dev'].map((env) => createPlain(capi, env, {}, { labels: { env } })),
    );
    const core = environment.open({ labelSelector: 'env in (prod,staging)' });
    expect(await listedIds(core)).toEqual([cluster.id, prod.id].sort());
    const typed = ['prod', prod.id, 'dev', dev.id, cluster.id, objectName(cluster)];
    const ids = await Promise.all(typed.map((text) => core.identify!(text, call())));
    expect(ids).toEqual([prod.id, prod.id, null, null, cluster.id, cluster.id]);
    expect(await core.observe(dev, { ...call(), resync: false })).not.toBeNull();
  });

  test("a copy of Dogwatch's Cluster is foreign, and outlives the original", async (context) => {
    const { server, environment, capi, cluster, start, provision, object } = context;
    await provision({ a: 1 });
    const other = await createEnvironment(server);
    await grantEverywhere(context);
    const { name, labels, annotations } = (await object()).metadata;
    const copies = [
      await createPlain(capi, 'copy', {}, { labels, annotations }),
      await createPlain(other.capi, name, {}, { labels, annotations }),
    ].map(({ id }) => id);
    const core = environment.open({ namespaces: [other.namespace] });
    expect(await listedIds(core)).toEqual([cluster.id, ...copies].sort());

    await start('delete');
    await capi.reconcileAll();
    await start('delete', {}, { attempt: 2 });
    expect(await core.observe(cluster, { ...call(), resync: false })).toBeNull();
    expect(await listedIds(core)).toEqual(copies.sort());
  });

  test('a Cluster that Dogwatch created is found by its label once it has another tenant and name', async ({
    core,
    cluster,
    start,
    provision,
    observe,
    sizes,
  }) => {
    await provision({ a: 1 });
    const renamed = { id: cluster.id, tenant: 'other', name: 'renamed' };
    await start('scale', { a: 2 }, { cluster: renamed });
    expect(await sizes()).toEqual({ a: 2 });
    expect(await observe(renamed)).toEqual(await observe());
    expect(await core.kubeconfig!(renamed, call())).toContain(`of-${objectName(cluster)}`);
  });

  test('several namespaces, or all, are listed, and a name that two of them hold must be qualified', async (context) => {
    const { server, environment, capi } = context;
    const other = await createEnvironment(server);
    await grantEverywhere(context);
    const labels = { test: environment.namespace };
    const [here, there] = [
      await createPlain(capi, 'twin', { a: 1 }, { labels }),
      await createPlain(other.capi, 'twin', { a: 2 }, { labels }),
    ];
    await Promise.all([capi.reconcileAll(), other.capi.reconcileAll()]);
    for (const namespaces of ['*', [other.namespace, environment.namespace]]) {
      const core = environment.open({ namespaces, labelSelector: `test=${labels.test}` });
      const ready = (await core.list!(call())).items.map(({ id, facts }) => [id, facts.groups.a.ready]);
      expect(Object.fromEntries(ready)).toEqual({ [here.id]: 1, [there.id]: 2 });
      await expect(core.identify!('twin', call())).rejects.toThrow([here.id, there.id].sort().join(', '));
      expect(await core.identify!(there.id, call())).toBe(there.id);
    }

    const narrowed = environment.open();
    expect([await narrowed.identify!('twin', call()), await narrowed.identify!(there.id, call())]).toEqual([
      here.id,
      null,
    ]);
    await expect(narrowed.observe(there, { ...call(), resync: false })).rejects.toThrow(
      /not among this core's namespaces/,
    );
  });

  test('an id that is no name reaches no path and no selector', async ({
    tap,
    environment,
    capi,
    core,
    cluster,
    provision,
    observe,
  }) => {
    await provision({ a: 1 });
    await createPlain(capi, 'real');
    const { namespace } = environment;
    const ids = ['', '/', '*/real', `${namespace}/..`, `${namespace}/real/status`, `${namespace}/real?x=`, `../${namespace}`, `${cluster.id},a!=b`, 'real,metadata.name!=b']; // prettier-ignore
    tap.calls.length = 0;
    for (const id of ids) expect(await core.identify!(id, call())).toBeNull();
    expect(tap.calls).toEqual([]);
    for (const id of ids) expect(await observe({ ...cluster, id })).toBeNull();
    expect([...new Set(tap.calls)]).toEqual([expect.stringMatching(`/clusters/${objectName(cluster)}$`)]);
  });

  test('an adopted cluster that is gone is never created, nor is any cluster without a class', async ({
    environment,
    capi,
    cluster,
    jobOf,
    start,
  }) => {
    const named = { ...cluster, id: `${environment.namespace}/gone` };
    for (const more of [{ cluster: named }, { adopted: true as const, cluster: { ...cluster, id: randomUUID() } }]) {
      expect(await refusal(start('provision', { a: 1 }, more))).toMatch(/^cluster-missing/);
    }
    const classless = environment.open({ clusterClass: undefined, discover: true });
    expect(await refusal(classless.start(jobOf('provision', { a: 1 }), call()))).toMatch(/^no-class.*clusterClass/);
    const rightless = environment.open({ clusterClass: undefined, discover: true, namespace: 'default' });
    for (const attempt of [1, 2]) {
      expect(await refusal(rightless.start(jobOf('provision', { a: 1 }, { attempt }), call()))).toMatch(/^no-class/);
    }
    expect(await capi.list('clusters')).toEqual([]);
  });
}
