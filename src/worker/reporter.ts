// Tells a cluster workflow what the sync has read, if that is news to it, and asks it to follow what has changed.
import { setTimeout } from 'node:timers/promises';
import type { Client, WorkflowHandle } from '@temporalio/client';
import type { Logger } from 'pino';
import type { CallCore } from '../activities/core-calls.js';
import { readForRecord } from '../activities/read.js';
import { applyObserved, isNews } from '../rule/cluster.js';
import { nextStep } from '../rule/follow.js';
import type { ObservedState } from '../rule/observed.js';
import { followingOf, type Indexes, type Policy } from '../rule/policy.js';
import type { ListedCluster } from '../service/lists.js';
import type { Submissions } from '../service/submissions.js';
import { nullIfNotFound, withDeadline } from '../temporal/calls.js';
import { hasAttributes, OPTIONAL_ATTRIBUTES } from '../temporal/namespace.js';
import { clusterQuery, migrateSignal, observedSignal } from '../workflows/definitions/messages.js';
import { clusterWorkflowId } from '../workflows/definitions/names.js';

const READ_TIMEOUT_MS = 30_000;
const CALL_TIMEOUT_MS = 10_000;
const MIGRATION_WAIT_MS = 500;

interface Dependencies {
  client: Client;
  callCore: CallCore;
  submissions: Submissions;
  policy: Policy;
  logger: Logger;
}

export class Reporter {
  private readonly indexes: Indexes = {};

  constructor(private readonly dependencies: Dependencies) {}

  /** Someone may register an optional search attribute at any time. */
  async checkAttributes(): Promise<void> {
    const { client } = this.dependencies;
    for (const { index, name } of OPTIONAL_ATTRIBUTES) {
      this.indexes[index] ||= await withDeadline(client, CALL_TIMEOUT_MS, () => hasAttributes(client, [name]));
    }
  }

  /** Reads the cluster directly. A read that fails is a reading too. */
  async read({ tenant, record }: ListedCluster): Promise<ObservedState> {
    const { callCore, logger } = this.dependencies;
    const { id, name, core, externalId, observed: known } = record;
    const address = { id, tenant, name, core, externalId };
    const { observed, error } = await readForRecord(callCore, address, { known, timeoutMs: READ_TIMEOUT_MS });
    if (error && !known?.failedAt)
      logger.warn({ tenant, cluster: name, core, error }, 'A cluster could not be read from its core');
    return observed;
  }

  /** A paused workflow would pile up one signal after another. It gets the news once it is unpaused. */
  needsReport({ record, indexed, paused }: ListedCluster, observed: ObservedState): boolean {
    if (paused) return false;
    const lacksAttribute = OPTIONAL_ATTRIBUTES.some(({ index }) => this.indexes[index] && !indexed[index]);
    return !record.operations || isNews(record, observed) || lacksAttribute;
  }

  /** 0.1's workflow would drop a reading, so a cluster that takes long to migrate gets the next one instead. */
  async report(cluster: ListedCluster, observed: ObservedState): Promise<void> {
    if (await this.migrate(cluster)) {
      await setTimeout(MIGRATION_WAIT_MS);
      if (!(await this.call(cluster, (handle) => handle.query(clusterQuery)))?.operations) return;
    }
    const report = { clusterId: cluster.record.id, observed, ...this.indexes };
    await this.call(cluster, (handle) => handle.signal(observedSignal, report));
  }

  needsFollow({ record, paused }: ListedCluster, observed: ObservedState): boolean {
    if (paused) return false;
    const following = followingOf(this.dependencies.policy, record.core);
    return following !== undefined && nextStep(applyObserved(record, observed), following, Date.now()) !== null;
  }

  follow({ tenant, record }: ListedCluster): Promise<void> {
    return this.dependencies.submissions.follow(tenant, record.name);
  }

  /** Resolves with whether the cluster needed it. */
  async migrate(cluster: ListedCluster): Promise<boolean> {
    if (cluster.record.operations) return false;
    await this.call(cluster, (handle) => handle.signal(migrateSignal));
    return true;
  }

  private call<T>({ tenant, record }: ListedCluster, work: (handle: WorkflowHandle) => Promise<T>): Promise<T | null> {
    const { client } = this.dependencies;
    const handle = client.workflow.getHandle(clusterWorkflowId(tenant, record.name));
    return withDeadline(client, CALL_TIMEOUT_MS, () => work(handle)).catch(nullIfNotFound);
  }
}
