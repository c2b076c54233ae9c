// Provisions and deletes that stall on Cluster API's own controllers.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Job } from '../../src/cores/core.js';
import { API, CLASS } from '../support/controllers/cluster-objects.js';
import {
  type CapiNamespace,
  conditionOf,
  createCapiNamespace,
  untilReconciled,
} from '../support/controllers/namespace.js';
import { IN_ORDER, type Subject, subjectIn } from './subject.js';

let ns: CapiNamespace;
let classes: CapiNamespace;

beforeAll(async () => {
  [ns, classes] = await Promise.all([createCapiNamespace(), createCapiNamespace()]);
});
afterAll(() => Promise.all([ns?.close(), classes?.close()]));

describe.concurrent('a cluster whose machines do not boot', () => {
  const clusterNetwork = { pods: { cidrBlocks: ['10.64.0.0/16'] }, serviceDomain: 'shop.local' };
  let shop: Subject;
  let provision: Job;

  beforeAll(async () => {
    const config = { classNamespace: classes.namespace, clusterNetwork, labels: { 'example.com/cni': 'cilium' } };
    shop = subjectIn(ns, 'shop', { config });
    await ns.holdMachines(shop.object, 'control-plane');
    await ns.holdMachines(shop.object, 'workers');
    provision = await shop.start('provision', { web: 1 });
  });

  test(
    'is created from a class in a namespace that Dogwatch cannot read, with its network and labels',
    IN_ORDER,
    async () => {
      expect(await ns.call('GET', shop.path)).toMatchObject({
        metadata: { labels: { 'example.com/cni': 'cilium', 'dogwatch.dev/cluster-id': shop.cluster.id } },
        spec: { clusterNetwork, topology: { classRef: { name: CLASS, namespace: classes.namespace } } },
      });
    },
  );

  test(
    'names its first control-plane Machine, and a restart replaces that and no waiting worker',
    IN_ORDER,
    async () => {
      const { progress } = await shop.untilMessage(provision, /InfrastructureReady: .*VM.* of the control plane\)/);
      const [first] = await shop.names('control-plane');
      const workers = await untilReconciled(async () => {
        const names = await shop.names();
        expect(names).toHaveLength(1);
        return names;
      });
      expect(progress.message).toContain(`Machine ${first} `);
      expect((await shop.judgeJob(provision)).progress.message).not.toContain(workers[0]);
      expect(await shop.observe()).toMatchObject({ ready: false, provisioned: false, scalable: false });

      await ns.releaseMachines(shop.object, 'control-plane', { onlyNew: true });
      provision = await shop.start('provision', { web: 1 }, 2);
      expect(await shop.names('control-plane')).not.toContain(first);
      await shop.untilMessage(provision, /^.*InfrastructureReady.* \(Machine \S+ of group "web"\)/);
      expect(await shop.names()).toEqual(workers);
    },
  );

  test(
    'is not provisioned without its first worker, and a restart then replaces only that worker',
    IN_ORDER,
    async () => {
      expect(await shop.observe()).toMatchObject({ ready: false, provisioned: false });
      const [controlPlane, [worker]] = [await shop.names('control-plane'), await shop.names()];
      await ns.releaseMachines(shop.object, 'workers', { onlyNew: true });
      await shop.untilDone(await shop.start('provision', { web: 1 }, 3));
      expect(await shop.names('control-plane')).toEqual(controlPlane);
      expect(await shop.names()).toEqual([expect.not.stringMatching(worker)]);
      expect(await shop.observe()).toMatchObject({ ready: true, provisioned: true, message: null });
    },
  );

  test('names the pre-terminate hook that holds up its delete', IN_ORDER, async () => {
    const [worker] = await shop.names();
    const hook = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup';
    await ns.kubectl('annotate', 'machine', worker, `${hook}=team`);
    const deletion = await shop.start('delete');
    try {
      await shop.untilMessage(
        deletion,
        RegExp(`^Deleting: .*pre-terminate hooks.*${hook}\\) \\(Machine ${worker}\\)$`),
      );
      const { deletionTimestamp } = (await ns.call('GET', shop.path)).metadata;
      expect(await shop.observe()).toMatchObject({ deleting: true, deletedAt: deletionTimestamp });
    } finally {
      await ns.kubectl('annotate', 'machine', worker, `${hook}-`);
    }
    await shop.untilDone(deletion);
  });
});

test.concurrent('a topology that cannot be reconciled fails the provision once that has lasted', async () => {
  const { spec } = await ns.call('GET', `clusterclasses/${CLASS}`);
  const { apiVersion, kind } = spec.infrastructure.templateRef;
  const selector = { apiVersion, kind, matchResources: { infrastructureCluster: true } };
  const jsonPatches = [{ op: 'replace', path: '/spec/template/spec/no/such/field', value: 1 }];
  const patches = [{ name: 'typo', definitions: [{ selector, jsonPatches }] }];
  await ns.create([
    { apiVersion: API, kind: 'ClusterClass', metadata: { name: 'broken' }, spec: { ...spec, patches } },
  ]);
  await untilReconciled(async () => {
    expect(conditionOf(await ns.call('GET', 'clusterclasses/broken'), 'VariablesReady')?.status).toBe('True');
  });

  const wiki = subjectIn(ns, 'wiki', { config: { clusterClass: 'broken', failAfter: '2s' } });
  const job = await wiki.start('provision', { web: 1 });
  await wiki.untilMessage(job, /^Cluster API has not applied the topology: .*"typo"/);
  const reason = { code: 'reconcile-failed', message: expect.stringContaining('"typo"') };
  await wiki.until(job, { verdict: 'failed', reason });
  expect((await wiki.judgeJob(await wiki.start('provision', { web: 1 }, 2))).verdict).toBe('unfinished');
});

test.concurrent('a class that is missing from a namespace that Dogwatch cannot read fails the provision', async () => {
  const config = { clusterClass: 'gone', classNamespace: classes.namespace, failAfter: '1s' };
  const blog = subjectIn(ns, 'blog', { config });
  const reason = { code: 'reconcile-failed', message: expect.stringMatching(/"gone" not found/) };
  await blog.until(await blog.start('provision', { web: 1 }), { verdict: 'failed', reason });
});
