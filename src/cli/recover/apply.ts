// Carries out a plan. Every signal is stored before any workflow runs, so that none acts on the backup's picture first.
import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import type { Logger } from 'pino';
import type { Config } from '../../config/config.js';
import { Discoverer } from '../../discovery/discoverer.js';
import { messageOf } from '../../process/start-error.js';
import { operationsOf, statusOf } from '../../rule/cluster.js';
import { followingOf, type Policy } from '../../rule/policy.js';
import { Adoptions } from '../../service/adoptions.js';
import { WorkflowReader } from '../../service/reader.js';
import { Submissions } from '../../service/submissions.js';
import { nullIfNotFound, withDeadline } from '../../temporal/calls.js';
import { migrateSignal, recoverOperationSignal, recoverSignal } from '../../workflows/definitions/messages.js';
import type { ClusterRecovery, OperationRecovery } from '../../workflows/definitions/payloads.js';
import type { Finding } from './compare.js';
import type { Context, Plan, Stray } from './plan.js';
import { CALL_TIMEOUT_MS, describe, MAX_CONCURRENT_CALLS, PATIENCE, unfinishedIn, workflowIdOf } from './survey.js';

/** What went wrong, and the names under which the strays were adopted. */
export interface Applied {
  errors: Map<Finding | Stray, string>;
  names: Map<Stray, string>;
}

interface Means extends Context {
  logger: Logger;
  /** Starts a Temporal worker that runs workflows, and no activity. */
  runWorkflows: () => Promise<void>;
}

export async function apply(means: Means, plan: Plan): Promise<Applied> {
  const { client, signal } = means;
  const policy = followingAll(means.config);
  const limit = pLimit(MAX_CONCURRENT_CALLS);
  const forEach = <T>(items: T[], work: (item: T) => Promise<unknown>): Promise<unknown> =>
    Promise.all(items.map((item) => limit(() => (signal.throwIfAborted(), work(item)))));

  await forEach(plan.vacant, (id) => send(client, id, recoverSignal.name, { clusterId: '', attempts: [], policy }));
  await forEach(plan.findings, async ({ subject, cluster, operations }) => {
    await send(client, workflowIdOf(subject.address), recoverSignal.name, { ...cluster, policy });
    for (const { operation, recovery } of operations)
      await send(client, operation.workflowId, recoverOperationSignal.name, recovery);
  });

  await means.runWorkflows();
  const applied: Applied = { errors: new Map(), names: new Map() };
  const noting = (key: Finding | Stray) => (error: unknown) => applied.errors.set(key, messageOf(error));
  await forEach(plan.findings, (finding) => settle(means, finding, policy).catch(noting(finding)));
  const adopt = adopter(means, plan, policy);
  await forEach(plan.strays, (stray) => adopt(stray).then((name) => applied.names.set(stray, name), noting(stray)));
  return applied;
}

/** Whatever a core still works on may be a lost order, so for once every core is followed as under `discover`. */
function followingAll({ policy, cores }: Config): Policy {
  const following = Object.keys(cores).map((core) => {
    const { abandonedFor = 0 } = followingOf(policy, core) ?? {};
    return [core, { discover: true, abandonedFor, restartWrites: false }] as const;
  });
  return { ...policy, following: Object.fromEntries(following) };
}

/** A workflow that has closed needs no signal. */
function send(
  client: Client,
  id: string,
  name: string,
  payload?: ClusterRecovery | OperationRecovery,
): Promise<unknown> {
  const handle = client.workflow.getHandle(id);
  return withDeadline(client, CALL_TIMEOUT_MS, () => handle.signal(name, payload)).catch(nullIfNotFound);
}

/** Resolves once the cluster's workflows have taken their signals. */
async function settle({ client, signal }: Context, finding: Finding, policy: Policy): Promise<void> {
  const { subject, cluster, operations } = finding;
  const until = (id: string, done: (found: Awaited<ReturnType<typeof describe>>) => boolean): Promise<void> =>
    pRetry(
      async () => {
        if (!done(await describe(client, id))) throw new Error(`The workflow ${id} has not taken its signal.`);
      },
      { ...PATIENCE, signal },
    );
  // The activities that the backup had pending end with their run.
  for (const { operation, runId } of operations)
    await until(operation.workflowId, (found) => !unfinishedIn(found) || found?.runId !== runId);

  const id = workflowIdOf(subject.address);
  // A cluster workflow of 0.1 ignores the signal, so it gets another after its migration.
  if (subject.record && !subject.record.operations) {
    await send(client, id, migrateSignal.name);
    await until(id, (found) => !found?.open || found.memo.cluster?.operations !== undefined);
    await send(client, id, recoverSignal.name, { ...cluster, policy });
  }
  await until(id, (found) => {
    const record = found?.open ? found.memo.cluster : undefined;
    if (record?.id !== cluster.clusterId || !statusOf(record)) return true;
    const ended = operationsOf(record).some((each) => cluster.catchUp?.ended.includes(each.id));
    return !found?.taskPending && !cluster.gone && !ended;
  });
}

/** Adopts as discovery does, also on a core without `discover`. Resolves with the cluster's name. */
function adopter(
  { client, cores, config, logger }: Means,
  plan: Plan,
  policy: Policy,
): (stray: Stray) => Promise<string> {
  const reader = new WorkflowReader(client);
  const adoptions = new Adoptions(client, reader, new Submissions(client, reader, policy));
  const discovering = Object.entries(config.cores).map(([name, core]) => [name, { ...core, discover: true }] as const);
  const dependencies = { config: { ...config, cores: Object.fromEntries(discovering) }, adoptions, logger };
  const discoverers = new Map([...cores].map((core) => [core[0], new Discoverer(core, dependencies)]));
  for (const [core, listing] of plan.listings)
    if (typeof listing !== 'string') discoverers.get(core)?.onListing(listing);
  return async ({ core, item }) => {
    const adopted = await discoverers.get(core)?.recordOf(item);
    if (!adopted) throw new Error('Discovery skips this cluster.');
    return adopted.record.name;
  };
}
