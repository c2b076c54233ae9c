// Learns of a workflow's changes through one long poll of its history, however many requests are waiting for them.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { longPoll } from '../temporal/calls.js';
import { withoutLimitRetries } from '../temporal/limits.js';

/** A client is away for a moment between two waits, and a new watch would read the history from its start. */
const LINGER_MS = 10_000;
/** Temporal answers a long poll within 20 s, so after this the connection is dead. */
const POLL_TIMEOUT_MS = 45_000;

interface Watch {
  listeners: Set<() => void>;
  controller: AbortController;
  lingerTimer?: NodeJS.Timeout;
}

export class HistoryWatcher {
  private readonly watches = new Map<string, Watch>();

  /** `onChange` is called before the listeners. Without a long poll, both are called in each `pollIntervalMs`. */
  constructor(
    private readonly client: Client,
    private readonly onChange: (workflowId: string) => void,
    private readonly pollIntervalMs: number,
  ) {}

  /** Calls the listener whenever the workflow's memo may have changed. Returns the function that unsubscribes it. */
  subscribe(workflowId: string, listener: () => void): () => void {
    const watch = this.watches.get(workflowId) ?? { listeners: new Set(), controller: new AbortController() };
    if (!this.watches.has(workflowId)) void this.watchWorkflow(workflowId, watch);
    clearTimeout(watch.lingerTimer);
    watch.listeners.add(listener);
    return () => {
      watch.listeners.delete(listener);
      if (watch.listeners.size === 0) watch.lingerTimer = setTimeout(() => watch.controller.abort(), LINGER_MS).unref();
    };
  }

  private async watchWorkflow(workflowId: string, watch: Watch): Promise<void> {
    const { listeners, controller } = watch;
    const notify = (): void => {
      this.onChange(workflowId);
      for (const listener of listeners) listener();
    };
    this.watches.set(workflowId, watch);
    controller.signal.addEventListener('abort', () => this.watches.delete(workflowId));
    while (!controller.signal.aborted) {
      if (await this.watchRun(workflowId, controller.signal, notify).catch(() => false)) continue;
      // The workflow has closed or is paused, or Temporal is down or holds no more long polls (frontend.namespaceCount).
      // The listeners' own reads find out what has changed.
      notify();
      await sleep(this.pollIntervalMs, undefined, { ref: false });
      if (listeners.size === 0) controller.abort();
    }
  }

  /** Returns when the current run closes. The result is true if the workflow has continued as new. */
  private async watchRun(workflowId: string, signal: AbortSignal, notify: () => void): Promise<boolean> {
    const client = withoutLimitRetries(this.client);
    const { workflowService, options } = client;
    const request = { namespace: options.namespace, execution: { workflowId }, waitNewEvent: true, skipArchival: true };
    for (let nextPageToken: Uint8Array | undefined; ;) {
      const page = await longPoll(client, { timeoutMs: POLL_TIMEOUT_MS, signal }, () =>
        workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken }),
      );
      const events = page.history?.events ?? [];
      if (!nextPageToken || events.some((event) => event.workflowPropertiesModifiedEventAttributes)) notify();
      ({ nextPageToken } = page);
      if (nextPageToken.length === 0) return Boolean(events.at(-1)?.workflowExecutionContinuedAsNewEventAttributes);
    }
  }
}
