// Tells a cluster workflow that one of its operations has become `slowing` or `pending`, which the cluster needs only
// for its status in lists. A signal from the operation's workflow would cost that workflow a second task. From here it
// costs none, and it waits its turn when many deadlines fall together. The sync makes up for any that are lost.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import type { Logger } from 'pino';
import { withTimeout } from '../concurrency/timeout.js';
import type { Lifecycle } from '../process/lifecycle.js';
import { type ClusterRecord, operationsOf } from '../rule/cluster.js';
import { clockRuns, phasesAhead } from '../rule/status.js';
import { operationIn } from '../service/memo.js';
import { WorkflowReader } from '../service/reader.js';
import { nullIfNotFound, withDeadline } from '../temporal/calls.js';
import { reportSignal } from '../workflows/definitions/messages.js';
import { clusterWorkflowId } from '../workflows/definitions/names.js';
import type { PhaseChange } from '../workflows/definitions/sinks.js';

const MAX_CONCURRENT_RELAYS = 2;
/** Deadlines that are passed within `gapMs` of each other are a wave, whose operations go first. */
const WAVE = { gapMs: 40, endsAfterMs: 250, maxWaitMs: 30_000 };
/** A workflow task is usually stored this long after it has called the sink. */
const STORED_AFTER_MS = 25;
const CALL_TIMEOUT_MS = 10_000;
/** The tries cover about two minutes, which outlasts a workflow task that fails and a short outage of Temporal. */
const RETRIES = { minTimeout: STORED_AFTER_MS, maxTimeout: 10_000, retries: 20, unref: true };
const DRAIN_TIMEOUT_MS = 3000;

/** Call this before a Temporal worker starts, so that the relay stops after it. */
export function startRelay(lifecycle: Lifecycle, client: Client): PhaseRelay {
  const relay = new PhaseRelay(client, lifecycle.logger);
  const drain = (): Promise<void> => withTimeout({ timeoutMs: DRAIN_TIMEOUT_MS }, () => relay.drain());
  lifecycle.onStop('The relay of statuses', () => drain().catch(() => undefined));
  return relay;
}

export class PhaseRelay {
  private readonly reader: WorkflowReader;
  private readonly limiter = pLimit(MAX_CONCURRENT_RELAYS);
  /** By the operation's workflow id. */
  private readonly unsent = new Map<string, { change: PhaseChange; ended: Promise<void> }>();
  private lastSentAt = 0;
  private waveEndsAt = 0;

  constructor(
    private readonly client: Client,
    private readonly logger: Pick<Logger, 'warn'>,
  ) {
    this.reader = new WorkflowReader(client);
  }

  /** Returns at once. */
  send(change: PhaseChange): void {
    const { workflowId, revision } = change;
    if ((this.unsent.get(workflowId)?.change.revision ?? -1) >= revision) return;
    const now = Date.now();
    if (now < this.lastSentAt + WAVE.gapMs) this.waveEndsAt = now + WAVE.endsAfterMs;
    this.lastSentAt = now;
    const dueAt = (): number => Math.max(now + STORED_AFTER_MS, Math.min(this.waveEndsAt, now + WAVE.maxWaitMs));
    const inTurn = async (): Promise<void> => {
      while (Date.now() < dueAt()) await sleep(Math.max(0, dueAt() - Date.now()));
      return this.relay(change);
    };
    const ended = pRetry(() => this.limiter(inTurn), RETRIES)
      .catch((err: unknown) =>
        this.logger.warn({ err, workflowId }, "A cluster has not heard of its operation's status"),
      )
      .finally(() => this.unsent.get(workflowId)?.change === change && this.unsent.delete(workflowId));
    this.unsent.set(workflowId, { change, ended });
  }

  /** Sends each status that the record lacks although its deadline has passed. */
  catchUp(tenant: string, record: ClusterRecord): void {
    for (const { workflowId, status, deadlines, revision } of operationsOf(record)) {
      const [next] = phasesAhead(status);
      if (!next || next === 'error' || Date.parse(deadlines[next]) > Date.now()) continue;
      this.send({ cluster: clusterWorkflowId(tenant, record.name), workflowId, revision });
    }
  }

  /** Resolves once everything has been sent, or given up. */
  async drain(): Promise<void> {
    await Promise.all([...this.unsent.values()].map(({ ended }) => ended));
  }

  /** A sink is called before its workflow task is stored, so only what the memo shows is passed on. */
  private async relay({ cluster, workflowId, revision }: PhaseChange): Promise<void> {
    const execution = await this.reader.describe(workflowId);
    const operation = execution && operationIn(execution);
    // The operation's workflow reports every other status itself.
    if (!operation || !clockRuns(operation.status)) return;
    if (operation.revision < revision) throw new Error('The workflow task has not been stored yet.');
    const handle = this.client.workflow.getHandle(cluster);
    await withDeadline(this.client, CALL_TIMEOUT_MS, () => handle.signal(reportSignal, operation)).catch(
      nullIfNotFound,
    );
  }
}
