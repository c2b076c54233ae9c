import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import { expect } from 'vitest';
import { objectName } from '../../../src/cores/cluster-api/objects.js';
import { StartRefused } from '../../../src/cores/core.js';
import { eventually } from '../../support/api.js';
import { API } from '../../support/capi-controller.js';
import { call, failure, refusal, respondWithError, test } from './context.js';

export function writeTests() {
  test('a provision becomes a topology, with the parameters as its variables', async ({
    environment,
    cluster,
    jobOf,
    object,
  }) => {
    const asked = { version: 'v1.33.0', parameters: { disk: { gb: 80 } } };
    const configured = environment.open({
      controlPlaneReplicas: 3,
      kubeconfig: basename(environment.config.kubeconfig),
    });
    await configured.start(jobOf('provision', { constructor: 2, idle: 0 }, asked), call());
    const { metadata, spec } = await object();
    expect(metadata.labels).toEqual({ 'dogwatch.dev/cluster-id': cluster.id });
    expect(spec.topology).toEqual({
      classRef: { name: 'quick' },
      version: 'v1.33.0',
      controlPlane: { replicas: 3 },
      variables: [{ name: 'disk', value: { gb: 80 } }],
      workers: {
        machineDeployments: [
          { class: 'default-worker', name: 'constructor', replicas: 2 },
          { class: 'default-worker', name: 'idle', replicas: 0 },
        ],
      },
    });
  });

  test('tenants never share an object, however their names are truncated', async ({ capi, start }) => {
    const long = 'x'.repeat(26) + '-' + 'y'.repeat(35);
    const pairs = [['a-b', 'c'], ['a', 'b-c'], ['b', 'c'], [long, `${long}1`], [long, `${long}2`]]; // prettier-ignore
    for (const [tenant, name] of pairs) {
      await start('provision', { a: 0 }, { cluster: { id: randomUUID(), tenant, name } });
    }
    const names = (await capi.list('clusters')).map(({ metadata }) => metadata.name);
    expect(names).toEqual(pairs.map(() => expect.stringMatching(/^[a-z0-9-]{1,40}$/)));
  });

  test('a scale keeps what someone else wrote just before it', async ({
    tap,
    capi,
    path,
    start,
    provision,
    object,
  }) => {
    await provision({ a: 1, b: 1 });
    const groups = (await object()).spec.topology.workers.machineDeployments;
    const machineDeployments = groups.map((group) => ({ ...group, replicas: 4, failureDomain: 'north' }));
    tap.before = async ({ method }) => {
      if (method !== 'PATCH') return;
      tap.before = undefined;
      await capi.call('PATCH', path, { spec: { topology: { workers: { machineDeployments } } } });
    };
    await start('scale', { a: 2 });
    expect((await object()).spec.topology.workers.machineDeployments).toMatchObject([
      { name: 'a', replicas: 2, failureDomain: 'north' },
      { name: 'b', replicas: 4, failureDomain: 'north' },
    ]);
  });

  test('a scale lands on a Cluster whose status changes during each round of reads', async ({
    tap,
    capi,
    path,
    start,
    provision,
    sizes,
  }) => {
    await provision({ a: 1 });
    let changes = 0;
    tap.before = ({ url }) =>
      url!.includes('/machinedeployments?') &&
      capi.call('PATCH', `${path}/status`, { status: { workers: { replicas: ++changes } } });
    await start('scale', { a: 2 });
    expect([await sizes(), changes]).toEqual([{ a: 2 }, 1]);
  });

  test('a foreign Cluster with the same name refuses a start, is observed as absent, and survives a delete', async ({
    capi,
    core,
    cluster,
    jobOf,
    start,
    observe,
    judgeJob,
    object,
  }) => {
    const metadata = { name: objectName(cluster) };
    const before = await capi.call('POST', 'clusters', {
      apiVersion: API,
      kind: 'Cluster',
      metadata,
      spec: { paused: true },
    });
    const job = jobOf('provision', { a: 1 });
    expect(await refusal(core.start(job, call()))).toMatch(/^name-taken/);
    expect(await refusal(start('scale', { a: 2 }))).toMatch(/^name-taken/);
    expect([await observe(), await observe(cluster, true)]).toEqual([null, null]);
    await core.stop(cluster, job.token, call());
    expect((await judgeJob(await start('delete'))).verdict).toBe('matches');
    expect(await object()).toEqual(before);
  });

  test('a second provision reuses our existing Cluster, and no other cluster id gets its kubeconfig', async ({
    core,
    cluster,
    start,
    provision,
    judgeJob,
    object,
  }) => {
    await provision({ a: 1 });
    const { uid } = (await object()).metadata;
    expect((await judgeJob(await start('provision', { a: 1 }, { attempt: 2 }))).verdict).toBe('matches');
    expect((await object()).metadata.uid).toBe(uid);
    expect(await core.kubeconfig!(cluster, call())).toContain(`of-${objectName(cluster)}`);
    expect(await core.kubeconfig!({ ...cluster, id: randomUUID() }, call())).toBeNull();
  });

  test('a missing class, version, Cluster or group is refused with a message that names it', async ({
    environment,
    jobOf,
    start,
    provision,
  }) => {
    const job = jobOf('provision', { a: 1 });
    expect(await refusal(environment.open({ clusterClass: 'gone' }).start(job, call()))).toMatch(/"gone" not found/);
    expect(await refusal(environment.open({ version: undefined }).start(job, call()))).toMatch(/^no-version/);
    expect(await refusal(start('scale', { a: 1 }))).toMatch(/^cluster-missing/);
    await provision({ a: 1 });
    expect(await refusal(start('scale', { b: 1 }))).toMatch(/^group-missing.*"b"/);
  });

  test.for(['Invalid', 'Forbidden'])(
    "a write rejected as %s is refused with the server's message",
    async (reason, { server, environment, cluster, start }) => {
      const [base, metadata] = ['/apis/admissionregistration.k8s.io/v1', { name: environment.namespace }];
      const rule = { apiGroups: ['cluster.x-k8s.io'], apiVersions: ['*'], operations: ['*'], resources: ['clusters'] };
      const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': environment.namespace } };
      const validations = [{ expression: 'false', message: 'no room in this region', reason }];
      await server.call('POST', `${base}/validatingadmissionpolicies`, {
        metadata,
        spec: { matchConstraints: { namespaceSelector, resourceRules: [rule] }, validations },
      });
      await server.call('POST', `${base}/validatingadmissionpolicybindings`, {
        metadata,
        spec: { policyName: metadata.name, validationActions: ['Deny'] },
      });
      // A policy takes effect a moment after it is written.
      await eventually(async () => {
        const started = start('provision', { a: 1 }, { cluster: { ...cluster, name: randomUUID() } });
        expect(await refusal(started)).toMatch(/^rejected.*no room in this region/);
      });
    },
  );

  test.for([401, 403, 429, 500, 503])(
    'HTTP %i is not a refusal, and the same token starts later',
    async (code, { tap, core, jobOf, object }) => {
      tap.before = ({ method }, response) => method === 'POST' && respondWithError(response, code, 'not now');
      const job = jobOf('provision', { a: 1 });
      const error = await failure(core.start(job, call()));
      expect(error).not.toBeInstanceOf(StartRefused);
      expect(error.message).toContain(`HTTP ${code}: not now`);
      tap.before = undefined;
      await core.start(job, call());
      expect(await object()).not.toBeNull();
    },
  );
}
