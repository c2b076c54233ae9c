// Hears of a workflow's changes through one long poll of its history, however many wait for them.
import { setTimeout as pause } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type proto from '@temporalio/proto';
import { abortable } from '../temporal/abortable.js';

/** A client is away for a moment between two waits, and following afresh would read the history from its start. */
const LINGER = 10_000;
const PAUSE_AFTER_FAULT = 1000;

/** Temporal answers a long poll within 20 s, so after this the connection is dead. */
const POLL_LIMIT = 45_000;

type HistoryPage = proto.temporal.api.workflowservice.v1.GetWorkflowExecutionHistoryResponse;

interface Following {
  listeners: Set<() => void>;
  leave: AbortController;
  lingering?: NodeJS.Timeout;
}

export class Changes {
  private readonly followed = new Map<string, Following>();

  /** `onChange` is called before the listeners. */
  constructor(
    private readonly client: Client,
    private readonly onChange: (workflowId: string) => void,
  ) {}

  /** The listener is called whenever the workflow's memo may have changed. Gives the function that ends that. */
  listen(workflowId: string, listener: () => void): () => void {
    const following = this.followed.get(workflowId) ?? { listeners: new Set(), leave: new AbortController() };
    if (!this.followed.has(workflowId)) void this.follow(workflowId, following);
    clearTimeout(following.lingering);
    following.listeners.add(listener);
    return () => {
      following.listeners.delete(listener);
      if (following.listeners.size === 0)
        following.lingering = setTimeout(() => following.leave.abort(), LINGER).unref();
    };
  }

  private async follow(workflowId: string, following: Following): Promise<void> {
    const { listeners, leave } = following;
    const tell = (): void => {
      this.onChange(workflowId);
      for (const listener of listeners) listener();
    };
    this.followed.set(workflowId, following);
    leave.signal.addEventListener('abort', () => this.followed.delete(workflowId));
    while (!leave.signal.aborted) {
      if (await this.followRun(workflowId, leave.signal, tell).catch(() => false)) continue;
      // The listeners' own read finds out whether the workflow has closed, or Temporal is down.
      tell();
      await pause(PAUSE_AFTER_FAULT, undefined, { ref: false });
      if (listeners.size === 0) leave.abort();
    }
  }

  /** Returns when the current run closes: true if it has continued as new. */
  private async followRun(workflowId: string, signal: AbortSignal, tell: () => void): Promise<boolean> {
    const { workflowService, options } = this.client;
    const request = { namespace: options.namespace, execution: { workflowId }, waitNewEvent: true, skipArchival: true };
    for (let nextPageToken: Uint8Array | undefined; ;) {
      const poll = (): Promise<HistoryPage> =>
        workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken });
      const page = await abortable(this.client, signal, () => this.client.withDeadline(Date.now() + POLL_LIMIT, poll));
      const events = page.history?.events ?? [];
      if (!nextPageToken || events.some((event) => event.workflowPropertiesModifiedEventAttributes)) tell();
      ({ nextPageToken } = page);
      if (nextPageToken.length === 0) return Boolean(events.at(-1)?.workflowExecutionContinuedAsNewEventAttributes);
    }
  }
}
