// One cluster on the real controllers, driven through the core and judged as Dogwatch would judge it.
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { objectName } from '../../src/cores/cluster-api/objects.js';
import { goalOf, specOf } from '../../src/cores/conformance/job-spec.js';
import type { Job } from '../../src/cores/core.js';
import type { Facts } from '../../src/rule/facts.js';
import { judge } from '../../src/rule/judge.js';
import { type CapiNamespace, untilReconciled } from '../support/controllers/namespace.js';

export const call = () => ({ signal: AbortSignal.timeout(120_000) });

/** The tests of one cluster run in order, beside those of the other clusters. */
export const IN_ORDER = { concurrent: false };

/** With `adopted`, the Cluster is one that the test creates under this name. */
export function subjectIn(ns: CapiNamespace, name: string, { adopted = false, config = {} } = {}) {
  const core = ns.open(config);
  const cluster = { id: adopted ? `${ns.namespace}/${name}` : randomUUID(), tenant: 'acme', name };
  const object = adopted ? name : objectName(cluster);
  const path = `clusters/${object}`;
  const observe = async () => (await core.observe(cluster, { ...call(), resync: false })) as Facts;

  /** Reads the list, as a watch does. A resync reads the cluster directly. */
  async function judgeJob(job: Job, resync = false) {
    const listed = resync ? undefined : (await core.list!(call())).items.find(({ id }) => id === cluster.id);
    return judge(
      listed?.facts ?? (await observe()),
      goalOf(job) ?? { kind: job.kind, target: job.groups, token: job.token },
      resync,
    );
  }

  async function start(kind: Job['kind'], groups = {}, attempt = 1, more: Partial<Job> = {}) {
    const job = {
      cluster,
      kind,
      groups,
      attempt,
      token: randomUUID(),
      version: null,
      parameters: {},
      spec: specOf(groups),
      ...more,
    };
    await core.start(job, call());
    return job;
  }

  /** Waits until the job's observation has these fields, and returns it. */
  const until = (job: Job, expected: object) =>
    untilReconciled(async () => {
      const observation = await judgeJob(job);
      expect(observation, JSON.stringify(observation)).toMatchObject(expected);
      return observation;
    });

  async function machines(role: 'workers' | 'control-plane' = 'workers') {
    const roleOf = ({ labels }) => ('cluster.x-k8s.io/control-plane' in labels ? 'control-plane' : 'workers');
    return (await ns.list('machines', object)).filter(({ metadata }) => roleOf(metadata) === role);
  }

  return {
    ...{ core, cluster, object, path, observe, judgeJob, start, until, machines },
    untilDone: (job: Job) => until(job, { verdict: 'matches' }),
    untilMessage: (job: Job, message: RegExp) =>
      until(job, { verdict: 'unfinished', progress: { message: expect.stringMatching(message) } }),

    /** The names of the Machines that are not being deleted. */
    async names(role?: 'workers' | 'control-plane'): Promise<string[]> {
      return (await machines(role)).flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : metadata.name));
    },

    /** Waits for a Machine of this version that has not joined, and returns its name. */
    stuckMachine: (version: string, role?: 'control-plane') =>
      untilReconciled<string>(async () => {
        const waiting = (await machines(role)).filter(
          ({ metadata, status }) => !metadata.deletionTimestamp && !status?.nodeRef,
        );
        return waiting.find(({ spec }) => spec.version === version).metadata.name;
      }),

    /** Changes the topology as a person would. */
    patchTopology: (...operations: { op: string; path: string; value: unknown }[]) => {
      const patch = operations.map((each) => ({ ...each, path: `/spec/topology${each.path}` }));
      return ns.kubectl('patch', path, '--type', 'json', '--patch', JSON.stringify(patch));
    },

    /** Sets a node's Ready condition, through the kubeconfig that the core hands out. */
    async setNodeReady(node: string, ready: boolean) {
      const file = join(ns.server.dir, `${ns.namespace}-${object}.yaml`);
      await writeFile(file, (await core.kubeconfig!(cluster, call()))!);
      const broken = { status: 'False', reason: 'KubeletNotReady', message: 'the disk is gone' };
      const condition = { type: 'Ready', ...(ready ? { status: 'True', reason: 'KubeletReady' } : broken) };
      // The patch replaces the whole list, and Cluster API needs these too.
      const pressures = ['Memory', 'Disk', 'PID'].map((what) => ({ type: `${what}Pressure`, status: 'False' }));
      const patch = JSON.stringify({ status: { conditions: [condition, ...pressures] } });
      await ns.server.kubectl('--kubeconfig', file, 'patch', 'node', node, '--type', 'merge', '--patch', patch);
    },
  };
}

export type Subject = ReturnType<typeof subjectIn>;
