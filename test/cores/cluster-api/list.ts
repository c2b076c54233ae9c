import { basename } from 'node:path';
import { expect } from 'vitest';
import { withSharedList } from '../../../src/cores/shared-list.js';
import { eventually } from '../../support/api.js';
import { call, type CapiContext, respondWithError, test } from './context.js';
import { createPlain, listedIds } from './fleet.js';

const kindsListed = ({ calls }: CapiContext['tap']) =>
  calls
    .splice(0)
    .map((line) => /(\w+)\?/.exec(line)![1])
    .sort();
const ALL_KINDS = ['clusters', 'machinedeployments', 'machinepools', 'machines', 'machinesets'];

export function listTests() {
  test('1,000 watches share one list, on reused connections', async ({ tap, core, cluster, provision }) => {
    await provision({ a: 1 });
    const shared = withSharedList(core, 10);
    const connections = tap.connections;
    tap.calls.length = 0;
    for (const kinds of [ALL_KINDS, ALL_KINDS.slice(0, 3), ALL_KINDS.slice(0, 3)]) {
      const watches = Array.from({ length: 1000 }, () => shared.observe(cluster, { ...call(), resync: false }));
      expect((await Promise.all(watches)).filter(Boolean)).toHaveLength(1000);
      expect(kindsListed(tap)).toEqual(kinds);
    }
    expect(tap.connections - connections).toBeLessThanOrEqual(2);
  });

  test('no list begins while a slow list runs, and no watch gets a list that began before it', async ({
    tap,
    core,
    cluster,
    start,
    provision,
  }) => {
    await provision({ a: 1 });
    const shared = withSharedList(core, 1);
    const watch = (): Promise<any> => shared.observe(cluster, { ...call(), resync: false });
    let release: (() => void) | undefined;
    tap.before = ({ url }) =>
      url!.includes('/machines?') && !release && new Promise<void>((resolve) => (release = resolve));
    const early = watch();
    await eventually(() => expect(release).toBeDefined());
    tap.calls.length = 0;
    const late: Promise<any>[] = [];
    for (const size of [2, 3, 4, 5]) {
      await start('scale', { a: size });
      late.push(watch());
    }
    const listsBegun = () => tap.calls.filter((line) => line.includes('/clusters?')).length;
    expect(listsBegun()).toBe(0);
    release!();
    expect((await Promise.all([early, ...late])).map(({ groups }) => groups.a.desired)).toEqual([1, 5, 5, 5, 5]);
    expect(listsBegun()).toBe(1);
  });

  test('every page is read, and only the Machines of a cluster that has changed are read again', async ({
    tap,
    capi,
    core,
  }) => {
    const names = Array.from({ length: 60 }, (_, index) => `c${index}`);
    await Promise.all(names.map((name) => createPlain(capi, name, { [name]: 1 })));
    await capi.reconcileAll();
    const readyNodes = async () =>
      (await core.list!(call())).items.flatMap(({ name, facts }) => facts.groups[name].ready);
    tap.before = (request) => (request.url = request.url!.replace('limit=500', 'limit=25'));
    tap.calls.length = 0;
    expect(await readyNodes()).toEqual(names.map(() => 1));
    expect(tap.calls.splice(0).filter((line) => /\/clusters\?.*continue=/.test(line))).toHaveLength(2);

    await capi.call('PATCH', 'machinedeployments/c7', { spec: { replicas: 3 } });
    for (const ready of [1, 3]) {
      expect(Math.max(...(await readyNodes()))).toBe(ready);
      const ofMachines = tap.calls.splice(0).filter((line) => line.includes('/machines?'));
      expect(ofMachines).toEqual([expect.stringContaining('in+%28c7%29')]);
      await capi.reconcileAll();
    }
  });

  test('2,000 settled clusters cost nine calls for each list after the first', async ({ tap, capi, core }) => {
    await createPlain(capi, 'model', { 'model-web': 1 });
    await capi.reconcileAll();
    const models = new Map(await Promise.all(ALL_KINDS.map(async (kind) => [kind, await capi.list(kind)] as const)));
    tap.before = ({ url }, response) => {
      const { pathname, searchParams } = new URL(url!, tap.url);
      const [from, model] = [Number(searchParams.get('continue')), JSON.stringify(models.get(basename(pathname)))];
      const items = Array.from({ length: 500 }, (_, index) =>
        JSON.parse(model.replaceAll('model', `c${from + index}`).replace('"uid":"', `"uid":"${from + index}`)),
      ).flat();
      const metadata = items.length > 0 && from < 1500 ? { continue: String(from + 500) } : {};
      response.end(JSON.stringify({ kind: 'List', metadata, items }));
    };
    for (const calls of [14, 9]) {
      tap.calls.length = 0;
      const { items } = await core.list!(call());
      expect(items.filter(({ name, facts }) => facts.groups[`${name}-web`].ready === 1)).toHaveLength(2000);
      expect([new Set(items.map(({ id }) => id)).size, tap.calls.length]).toEqual([2000, calls]);
    }
  });

  test.for(['clusters', 'machinedeployments', 'machines'])(
    'an expired continue token among the %s fails the list',
    async (kind, { tap, capi, core }) => {
      await Promise.all(['a', 'b'].map((name) => createPlain(capi, name, { [name]: 1 })));
      await capi.reconcileAll();
      tap.before = (request, response) => {
        request.url = request.url!.replace('limit=500', 'limit=1');
        if (request.url.includes(`/${kind}?`) && request.url.includes('continue='))
          respondWithError(response, 410, 'too old');
      };
      await expect(core.list!(call())).rejects.toThrow('HTTP 410: too old');
      tap.before = undefined;
      expect(await listedIds(core)).toHaveLength(2);
    },
  );

  test.for(ALL_KINDS)(
    "a proxy's refusal of the %s fails a list and a read",
    async (kind, { tap, core, provision, observe }) => {
      await provision({ a: 1 });
      for (const code of [403, 404, 503]) {
        tap.before = ({ url }, response) => RegExp(`/${kind}[?/]`).test(url!) && response.writeHead(code).end('<html>');
        await expect(core.list!(call())).rejects.toThrow(`HTTP ${code}`);
        await expect(observe()).rejects.toThrow(`HTTP ${code}`);
      }
    },
  );

  test('a namespace that cannot be read fails the list', async ({ environment, provision }) => {
    await provision({ a: 1 });
    await expect(environment.open({ namespaces: ['default'] }).list!(call())).rejects.toThrow(/403.*"default"/);
  });

  test('a malformed Cluster is reported, and hides no other', async ({ tap, environment, capi, core }) => {
    const [good] = [await createPlain(capi, 'good'), await createPlain(capi, 'odd')];
    const [first, second] = await capi.list('clusters');
    const page = { kind: 'ClusterList', metadata: {}, items: [first, { ...second, spec: undefined }] };
    tap.before = ({ url }, response) => url!.includes('/clusters?') && response.end(JSON.stringify(page));
    expect(await core.list!(call())).toMatchObject({
      items: [{ id: good.id }],
      problems: [expect.stringContaining(`"${environment.namespace}/odd" is left out`)],
    });
  });

  test('a list, an adoption and a read send only GETs', async ({ tap, core, cluster, provision, observe }) => {
    await provision({ a: 1 });
    tap.calls.length = 0;
    await Promise.all([
      core.list!(call()),
      core.identify!('other', call()),
      observe(),
      observe({ ...cluster, name: 'other' }),
    ]);
    expect([...new Set(tap.calls.map((line) => line.split(' ')[0]))]).toEqual(['GET']);
  });
}
