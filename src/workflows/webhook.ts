// One workflow per event, so that a dead endpoint holds up neither an operation nor another event.
import { ApplicationFailure, proxyActivities, setCurrentDetails, sleep } from '@temporalio/workflow';
import { MINUTE } from '../rule/time.js';
import type { Activities, Delivery } from './definitions/activities.js';
import { UNDELIVERED } from './definitions/messages.js';
import { WATCH_QUEUE } from './definitions/names.js';
import type { WebhookEvent } from './definitions/payloads.js';
import { codeSpan } from './details.js';

const FIRST_PAUSE_MS = 1000;
const MAX_PAUSE_MS = 60 * MINUTE;
const GIVE_UP_AFTER_MS = 3 * 24 * 60 * MINUTE;

const { deliver } = proxyActivities<Activities>({ taskQueue: WATCH_QUEUE, startToCloseTimeout: '20 seconds' });

export async function webhook(event: WebhookEvent): Promise<void> {
  let delivery: Delivery = await deliver(event, []);
  // The pauses are added up instead of reading the clock, so that an outage of Dogwatch does not count against an endpoint.
  for (let pause = FIRST_PAUSE_MS, waited = 0; delivery.faults.length > 0; pause = Math.min(2 * pause, MAX_PAUSE_MS)) {
    const errors = delivery.faults.join('; ');
    if (waited >= GIVE_UP_AFTER_MS) throw ApplicationFailure.nonRetryable(`Given up: ${errors}`, UNDELIVERED);
    setCurrentDetails(`Not delivered yet: ${codeSpan(errors)}`);
    const wait = Math.max(pause, delivery.retryAfter ?? 0);
    // The jitter spreads out the backlog when an endpoint comes back.
    await sleep(Math.round(wait * (1 + Math.random() / 5)), { summary: 'post again' });
    waited += wait;
    delivery = await deliver(event, delivery.served);
  }
}
