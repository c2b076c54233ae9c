import { log } from '@temporalio/activity';
import type { Metrics } from '../metrics/metrics.js';
import { disabledEndpointsGauge } from '../metrics/webhooks.js';
import type { Activities, Delivery } from '../workflows/definitions/activities.js';
import type { WebhookEvent } from '../workflows/definitions/payloads.js';
import type { Endpoint } from './webhook-endpoint.js';
import { EndpointGone, PostDeferred, PostRejected } from './webhook-post.js';

export function deliverActivity(endpoints: Endpoint[], metrics: Metrics): Activities['deliver'] {
  const disabled = new Set<Endpoint>();
  const gauge = disabledEndpointsGauge(metrics.registry);

  function disable(endpoint: Endpoint): void {
    if (disabled.has(endpoint)) return;
    disabled.add(endpoint);
    const { origin } = endpoint;
    gauge.inc({ origin });
    log.error('A webhook endpoint answered 410 Gone, and gets no more posts until this Temporal worker restarts', {
      origin,
      key: `webhooks[${endpoints.indexOf(endpoint)}]`,
    });
  }

  return async (event, served) => {
    const delivery: Delivery = { served: [...served], faults: [] };
    const [failures, pauses]: [string[], number[]] = [[], []];
    const due = endpoints.filter((endpoint) => wants(endpoint, event) && !served.includes(endpoint.id));
    await Promise.all(
      due.map(async (endpoint) => {
        const error: NodeJS.ErrnoException | null = disabled.has(endpoint)
          ? new EndpointGone()
          : await tryToPost(endpoint, event);
        const fault = `${endpoint.origin}: ${error?.message || error?.code}`;
        // A rejected post counts as served, so that the workflow does not repeat it.
        if (!error || error instanceof PostRejected) delivery.served.push(endpoint.id);
        else {
          delivery.faults.push(fault);
          pauses.push(endpoint.pause.remainingMs);
        }
        if (error instanceof PostDeferred) return;
        metrics.countWebhookPost(endpoint.origin, !error);
        if (error instanceof EndpointGone) disable(endpoint);
        else if (error instanceof PostRejected) log.error('A webhook was rejected, and is not sent again', { fault });
        else if (error) failures.push(fault);
      }),
    );
    if (failures.length > 0) log.warn('A webhook was not delivered', { faults: failures });
    if (pauses.length > 0 && !pauses.includes(0)) delivery.retryAfter = Math.min(...pauses);
    return delivery;
  };
}

function wants({ tenant, statuses }: Endpoint, input: WebhookEvent): boolean {
  return (tenant ?? input.tenant) === input.tenant && (statuses?.includes(input.event.status) ?? true);
}

/** Returns null if the endpoint accepted the event, or else what went wrong. */
async function tryToPost(endpoint: Endpoint, event: WebhookEvent): Promise<NodeJS.ErrnoException | null> {
  try {
    const status = await endpoint.post(event);
    return status >= 200 && status < 300 ? null : new Error(`answered ${status}`);
  } catch (error) {
    return error as NodeJS.ErrnoException;
  }
}
