import { log } from '@temporalio/activity';
import type { Meter } from '../metrics/metrics.js';
import type { Notice } from '../workflows/definitions/messages.js';
import type { Endpoint } from './webhook-endpoint.js';

export interface Delivery {
  /** The ids of the endpoints that have taken the notice. */
  served: string[];
  /** What is wrong at each of the others. */
  faults: string[];
}

export interface DeliverActivities {
  /** Posts the notice once to each endpoint of its tenant that has not been served. */
  deliver(notice: Notice, served: string[]): Promise<Delivery>;
}

export function deliverActivities(endpoints: Endpoint[], meter: Meter): DeliverActivities {
  return {
    async deliver(notice, served) {
      const delivery: Delivery = { served: [...served], faults: [] };
      const due = endpoints.filter(
        ({ id, tenant = notice.tenant }) => tenant === notice.tenant && !served.includes(id),
      );
      await Promise.all(
        due.map(async (endpoint) => {
          const fault = await faultAt(endpoint, notice);
          meter.webhookPost(endpoint.origin, !fault);
          if (fault) delivery.faults.push(`${endpoint.origin}: ${fault}`);
          else delivery.served.push(endpoint.id);
        }),
      );
      if (delivery.faults.length > 0) log.warn('A webhook was not taken', { faults: delivery.faults });
      return delivery;
    },
  };
}

async function faultAt(endpoint: Endpoint, notice: Notice): Promise<string | null> {
  try {
    const status = await endpoint.post(notice);
    return status >= 200 && status < 300 ? null : `answered ${status}`;
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    return message || String(code);
  }
}
