// Finds the record that holds a cluster at its core, and adopts and forgets clusters so that each has one at most.
import type { Client } from '@temporalio/client';
import { type Found, refusalOfAdoption } from '../rule/adoption.js';
import { idAtCore, statusOf } from '../rule/cluster.js';
import { Refused } from '../rule/refusal.js';
import { nullIfNotFound, unavailable, withDeadline } from '../temporal/calls.js';
import { clusterWorkflowId } from '../workflows/definitions/names.js';
import type { Caller } from './cluster-service.js';
import { type ListedCluster, listedCluster, Lists } from './lists.js';
import { OWNER, type WorkflowReader } from './reader.js';
import { ownershipOf, type Submissions, WRITE_TIMEOUT_MS } from './submissions.js';

/** A cluster workflow starts the `ownership` workflow first, and shows its record a workflow task later. */
const OWNERSHIP_GRACE_MS = 30_000;
const UUID = /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** What an `ownership` workflow says. One that names no record was `forgotten`, or its cluster workflow was terminated. */
export interface Ownership {
  cluster?: ListedCluster;
  forgotten?: boolean;
  /** Ends the workflow, so that a new record can take the cluster. */
  end?: () => Promise<unknown>;
}

export class Adoptions {
  constructor(
    private readonly client: Client,
    private readonly reader: WorkflowReader,
    private readonly submissions: Submissions,
  ) {}

  /** The cluster that has this name now. */
  async named(tenant: string, name: string): Promise<ListedCluster | undefined> {
    const execution = await this.reader.describe(clusterWorkflowId(tenant, name));
    const [cluster] = execution ? listedCluster(execution) : [];
    return cluster && statusOf(cluster.record) ? { ...cluster, taskPending: execution?.taskPending } : undefined;
  }

  async ownership(core: string, id: string): Promise<Ownership> {
    const workflowId = ownershipOf(core, id);
    const execution = await this.reader.describe(workflowId);
    if (!execution?.open) return {};
    const handle = this.client.workflow.getHandle(workflowId, execution.runId);
    const end = (): Promise<unknown> =>
      withDeadline(this.client, WRITE_TIMEOUT_MS, () => handle.terminate('Adopted again')).catch(nullIfNotFound);
    const owner = execution.taskPending ? await this.reader.query(workflowId, OWNER) : OWNER.fromMemo(execution);
    if (owner && 'stale' in owner) throw unavailable('No Temporal worker answered.');
    if (!owner) return { end };
    const cluster = await this.named(owner.tenant, owner.name);
    if (cluster?.record.id === owner.clusterId) return { cluster };
    if (owner.forgotten || Date.now() - (execution.startedAt ?? 0) > OWNERSHIP_GRACE_MS) {
      return { forgotten: owner.forgotten, end };
    }
    throw new Refused({ code: 'conflict', message: 'This cluster is being adopted already.' });
  }

  /** Adopts on a person's word, which also brings a forgotten cluster back. */
  async adopt(caller: Caller, name: string, found: Found): Promise<void> {
    const refusal = refusalOfAdoption(found.facts);
    if (refusal) throw new Refused(refusal);
    const ownership = await this.ownership(found.core, found.externalId);
    const holder = ownership.cluster ?? (ownership.forgotten ? undefined : await this.creatorOf(found));
    if (holder) {
      const message = `This cluster has a record already, as "${holder.record.name}" of tenant "${holder.tenant}".`;
      throw new Refused({ code: 'conflict', message });
    }
    await this.take(caller.tenant, name, found, ownership, caller.signal);
  }

  /** Adopts a cluster of which the caller has found no record. */
  async take(tenant: string, name: string, found: Found, { end }: Ownership, signal?: AbortSignal): Promise<void> {
    // A forgotten cluster has to stay forgotten if its adoption is refused.
    if (end && (await this.named(tenant, name))) {
      throw new Refused({ code: 'conflict', message: `The name "${name}" is taken.` });
    }
    await this.submissions.adopt({ tenant, signal }, name, found, end);
  }

  async forget(caller: Caller, name: string): Promise<void> {
    const cluster = await this.named(caller.tenant, name);
    if (!cluster) throw new Refused({ code: 'not-found', message: 'There is no such cluster.' });
    await this.submissions.forget(caller, cluster.record);
  }

  /** A cluster that Dogwatch created has a UUID for its id, and an `ownership` workflow only under `discover`. */
  private async creatorOf({ core, externalId }: Found): Promise<ListedCluster | undefined> {
    if (!UUID.test(externalId)) return undefined;
    for await (const { tenant, record } of new Lists(this.client).allClusters()) {
      // Two cores of one config may well reach the same provisioner, and no two clusters share a UUID.
      if (record.id !== externalId && (record.core !== core || idAtCore(record) !== externalId)) continue;
      const cluster = await this.named(tenant, record.name);
      if (cluster?.record.id === record.id) return cluster;
    }
    return undefined;
  }
}
