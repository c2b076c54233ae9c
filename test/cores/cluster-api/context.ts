// What each test starts with: a namespace of its own, a core that reaches it through a tap, and one cluster's name.
import { randomUUID } from 'node:crypto';
import { expect, test as plainTest, type TestAPI } from 'vitest';
import { objectName } from '../../../src/cores/cluster-api/objects.js';
import { type Job, StartRefused } from '../../../src/cores/core.js';
import type { GroupSettings } from '../../../src/rule/groups.js';
import { judge } from '../../../src/rule/judge.js';
import { goalOf, specOf } from '../../../src/cores/conformance/job-spec.js';
import { condition } from '../../support/capi-controller.js';
import { createEnvironment } from '../../support/capi-environment.js';
import type { KubeServer } from '../../support/kube-server.js';
import { startTap } from '../../support/kube-tap.js';

export async function createContext(server: KubeServer) {
  const tap = await startTap(server);
  const environment = await createEnvironment(server, tap.url);
  const [capi, core, cluster] = [
    environment.capi,
    environment.open(),
    { id: randomUUID(), tenant: 'acme', name: 'shop' },
  ];
  const path = `clusters/${objectName(cluster)}`;

  function jobOf(kind: Job['kind'], groups = {}, more: Partial<Job> = {}): Job {
    const fields = { token: randomUUID(), attempt: 1, version: null, parameters: {}, spec: specOf(groups) };
    return { cluster, kind, groups, ...fields, ...more };
  }

  async function start(...args: Parameters<typeof jobOf>) {
    const job = jobOf(...args);
    await core.start(job, call());
    return job;
  }

  async function provision(groups: object, more?: Partial<Job>) {
    const job = await start('provision', groups, more);
    await capi.reconcileAll();
    return job;
  }

  /** Adds or changes one group. */
  function change(name: string, workers: number, given: Partial<GroupSettings> = {}, more: Partial<Job> = {}) {
    const settings = { min: 0, max: 9, autoscaled: false, ...given };
    const autoscaled = settings.autoscaled ? { [name]: { min: settings.min, max: settings.max } } : undefined;
    return start('scale', { [name]: workers }, { change: { [name]: settings }, autoscaled, ...more });
  }

  const observe = (ref = cluster, resync = false) => core.observe(ref, { ...call(), resync });

  return {
    ...{ server, tap, environment, capi, core, cluster, path, jobOf, start, provision, change, observe },
    remove: (name: string, more: Partial<Job> = {}) => start('scale', { [name]: 0 }, { remove: [name], ...more }),
    upgrade: (version: string, more: Partial<Job> = {}) => start('upgrade', {}, { version, ...more }),
    workers: async () => (await capi.call('GET', path)).spec.topology.workers,
    /** Edits the first MachineDeployment entry, as someone else would. */
    async editEntry(fields: object) {
      const [first, ...rest] = (await capi.call('GET', path)).spec.topology.workers.machineDeployments;
      const machineDeployments = [{ ...first, ...fields }, ...rest];
      await capi.call('PATCH', path, { spec: { topology: { workers: { machineDeployments } } } });
    },
    /** Lets the topology controller say this about the Cluster's latest spec, and do nothing. */
    async reportTopology(reason: string, message: string) {
      const found = await capi.call('GET', path);
      const others = found.status.conditions.filter(({ type }) => type !== 'TopologyReconciled');
      const conditions = [...others, { ...condition('TopologyReconciled', false, found, message), reason }];
      await capi.call('PATCH', `${path}/status`, { status: { conditions } });
    },
    /** Observes the cluster, and judges the job as Dogwatch would. */
    judgeJob: async (job: Job, resync = false) =>
      judge(
        await observe(job.cluster, resync),
        goalOf(job) ?? { kind: job.kind, target: job.groups, token: job.token },
        resync,
      ),
    object: () => capi.call('GET', path),
    /** Each group's size in the topology. */
    sizes: async () => {
      const { spec } = await capi.call('GET', path);
      return Object.fromEntries(spec.topology.workers.machineDeployments.map(({ name, replicas }) => [name, replicas]));
    },
    machines: async () => (await capi.list('machines')).map(({ metadata }) => metadata.name).sort(),
    /** The path of the first MachineDeployment. */
    deployment: async () => `machinedeployments/${(await capi.list('machinedeployments'))[0].metadata.name}`,
  };
}

export type CapiContext = Awaited<ReturnType<typeof createContext>>;

/** cluster-api.test.ts adds these fields to each test's context. */
export const test = plainTest as TestAPI<CapiContext>;

export const call = () => ({ signal: AbortSignal.timeout(60_000) });

export const failure = (work: Promise<unknown>) =>
  work.then(
    () => expect.fail('It succeeded.'),
    (error) => error,
  );

export async function refusal(work: Promise<unknown>) {
  const error = await failure(work);
  expect(error).toBeInstanceOf(StartRefused);
  return `${error.code}: ${error.message}`;
}

/** Answers a tapped call with an error in the API server's format. */
export const respondWithError = (response, code: number, message: string, headers = {}) =>
  response.writeHead(code, headers).end(JSON.stringify({ kind: 'Status', message }));
