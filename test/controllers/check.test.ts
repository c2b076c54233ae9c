// `check` against Cluster API's own webhooks and class controller. No test here builds a cluster.
import { describe, expect, type TestContext, test } from 'vitest';
import { CLASS } from '../support/controllers/cluster-objects.js';
import { startManager } from '../support/controllers/manager.js';
import { readClass } from '../support/controllers/manifests.js';
import { conditionOf, createCapiNamespace, untilReconciled } from '../support/controllers/namespace.js';

async function setUp({ onTestFinished }: TestContext, options = {}) {
  const ns = await createCapiNamespace(options);
  onTestFinished(() => ns.close());
  const check = (changes = {}) => ns.open(changes).check({ signal: AbortSignal.timeout(120_000) });
  await untilReconciled(() => check());

  /** Adds a changed copy of the class, and returns the config for it once Cluster API has looked at the copy. */
  async function addClass(name: string, change: (spec: any) => unknown, annotations = {}) {
    const { apiVersion, kind, spec } = await ns.call('GET', `clusterclasses/${CLASS}`);
    change(spec);
    await ns.create([{ apiVersion, kind, metadata: { name, annotations }, spec }]);
    await untilReconciled(async () => {
      const found = await ns.call('GET', `clusterclasses/${name}`);
      expect(conditionOf(found, 'VariablesReady') ?? conditionOf(found, 'Paused')?.status === 'True').toBeTruthy();
    });
    return { clusterClass: name };
  }

  /** A class is reconciled a moment after its conditions are written, so a check that should pass may need to wait. */
  const untilPasses = (changes: object) => untilReconciled(() => check(changes));
  return { ns, check, addClass, untilPasses };
}

const required = (name: string) => ({ name, required: true, schema: { openAPIV3Schema: { type: 'string' } } });

describe.concurrent('check', () => {
  test('passes on a working management cluster, and its only write is a dry run', async (context) => {
    const { ns, check } = await setUp(context);
    expect(await check({ controlPlaneReplicas: 3 })).toMatch(/all required permissions$/);
    expect(await check({ version: undefined })).toMatch(/all required permissions$/);
    const writes = (await ns.writes()).filter((line) => !line.endsWith('/selfsubjectaccessreviews'));
    expect([...new Set(writes)]).toEqual([expect.stringMatching(/^create .*\/clusters\?.*dryRun=All/)]);
    expect(await ns.list('clusters')).toEqual([]);
  });

  test('with readOnly leaves no write in the audit log', async (context) => {
    const { ns, check } = await setUp(context, { readOnly: true });
    expect(await check()).toMatch(/all required read permissions\. Dogwatch finds 0 Clusters/);
    expect(await ns.audit()).not.toEqual([]);
    expect(await ns.writes()).toEqual([]);
  });

  test('fails with ClusterTopology off, and with the manager stopped', async (context) => {
    const { ns, check, addClass, untilPasses } = await setUp(context);
    const withVariable = await addClass('with-variable', (spec) => (spec.variables = [required('region')]));
    await untilPasses(withVariable);
    // The other tests need the shared manager, so this namespace gets a second one.
    const options = { namespace: ns.namespace, clusterTopology: false };
    const manager = await startManager(ns.server, ns.manifests, 'core', options);
    context.onTestFinished(async () => void (await manager.kill()));

    for (const changes of [{}, withVariable]) {
      await untilReconciled(() => expect(check(changes)).rejects.toThrow(/dry run.* with CLUSTER_TOPOLOGY=true/));
    }
    await manager.kill();
    for (const changes of [{}, withVariable]) {
      await expect(check(changes)).rejects.toThrow(/failed calling webhook.* Check that the manager/);
    }
  });

  test('fails for an even control plane, unless its etcd is or may be external', async (context) => {
    const { ns, check, addClass, untilPasses } = await setUp(context);
    const even = { controlPlaneReplicas: 2 };
    await expect(check(even)).rejects.toThrow(/controlPlaneReplicas is 2.* Set an odd size, such as 3/);

    const template = (await readClass(ns.manifests)).find(({ kind }) => kind === 'KubeadmControlPlaneTemplate');
    const etcd = {
      external: { endpoints: ['https://etcd.invalid'], caFile: '/ca', certFile: '/crt', keyFile: '/key' },
    };
    template.spec.template.spec.kubeadmConfigSpec.clusterConfiguration.etcd = etcd;
    await ns.create([{ ...template, metadata: { name: 'external' } }]);
    const external = await addClass('external', (spec) => (spec.controlPlane.templateRef.name = 'external'));
    expect(await untilPasses({ ...external, ...even })).toMatch(/all required permissions$/);

    const selector = { apiVersion: template.apiVersion, kind: template.kind, matchResources: { controlPlane: true } };
    const path = '/spec/template/spec/kubeadmConfigSpec/clusterConfiguration/etcd';
    const patches = [{ name: 'etcd', definitions: [{ selector, jsonPatches: [{ op: 'add', path, value: etcd }] }] }];
    const patched = await addClass('patched', (spec) => (spec.patches = patches));
    expect(await untilPasses({ ...patched, ...even })).toMatch(/Check that the class's patches set one/);

    const role = `/apis/rbac.authorization.k8s.io/v1/namespaces/${ns.namespace}/roles/dogwatch`;
    const { rules } = await ns.server.call('GET', role);
    await ns.server.call('PATCH', role, { rules: rules.filter(({ apiGroups }) => !/^controlplane/.test(apiGroups)) });
    expect(await untilPasses(even)).toMatch(/only with an external etcd. Dogwatch may not get kubeadm.* not checked/);
  });

  test('fails for a broken class', async (context) => {
    const { check, addClass } = await setUp(context);
    const [noTemplate, paused] = await Promise.all([
      addClass('no-template', (spec) => (spec.infrastructure.templateRef.name = 'absent')),
      addClass('paused', () => undefined, { 'cluster.x-k8s.io/paused': '' }),
    ]);
    await expect(check(noTemplate)).rejects.toThrow(/"no-template" names a template that Cluster API cannot read/);
    await expect(check(paused)).rejects.toThrow(/"paused" is paused/);
  });

  test('leaves to the request what the config does not say', async (context) => {
    const { check, addClass, untilPasses } = await setUp(context);
    const [variables, versions] = await Promise.all([
      addClass('variables', (spec) => (spec.variables = [required('zone'), required('region')])),
      addClass('versions', (spec) => (spec.kubernetesVersions = ['v1.33.1'])),
    ]);
    expect(await untilPasses(variables)).toMatch(/each request must have in "parameters": region, zone\.$/);
    expect(await untilPasses({ ...versions, version: undefined })).toMatch(/all required permissions$/);
    await untilReconciled(() => expect(check(versions)).rejects.toThrow(/dry run.* version must match one of/));
  });
});
