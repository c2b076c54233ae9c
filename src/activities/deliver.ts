import { log } from '@temporalio/activity';
import type { Metrics } from '../metrics/metrics.js';
import type { Activities, Delivery } from '../workflows/definitions/activities.js';
import type { WebhookEvent } from '../workflows/definitions/payloads.js';
import type { Endpoint } from './webhook-endpoint.js';

export function deliverActivity(endpoints: Endpoint[], metrics: Metrics): Activities['deliver'] {
  return async (event, served) => {
    const delivery: Delivery = { served: [...served], faults: [] };
    const due = endpoints.filter(({ id, tenant = event.tenant }) => tenant === event.tenant && !served.includes(id));
    await Promise.all(
      due.map(async (endpoint) => {
        const error = await tryToPost(endpoint, event);
        metrics.countWebhookPost(endpoint.origin, !error);
        if (error) delivery.faults.push(`${endpoint.origin}: ${error}`);
        else delivery.served.push(endpoint.id);
      }),
    );
    if (delivery.faults.length > 0) log.warn('A webhook was not delivered', { faults: delivery.faults });
    return delivery;
  };
}

/** Returns null if the endpoint accepted the event, or else what went wrong. */
async function tryToPost(endpoint: Endpoint, event: WebhookEvent): Promise<string | null> {
  try {
    const status = await endpoint.post(event);
    return status >= 200 && status < 300 ? null : `answered ${status}`;
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    return message || String(code);
  }
}
