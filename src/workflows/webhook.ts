// One workflow per event, so that a dead endpoint holds up neither an operation nor another event.
import { ApplicationFailure, proxyActivities, setCurrentDetails, sleep } from '@temporalio/workflow';
import type { Activities } from '../activities/activities.js';
import { MINUTE } from '../rule/deadlines.js';
import type { Notice } from './definitions/messages.js';
import { WATCH_QUEUE } from './definitions/names.js';
import { code } from './details.js';

const FIRST_PAUSE = 1000;
const LONGEST_PAUSE = 60 * MINUTE;
const PATIENCE = 3 * 24 * 60 * MINUTE;

const { deliver } = proxyActivities<Activities>({ taskQueue: WATCH_QUEUE, startToCloseTimeout: '20 seconds' });

export async function webhook(notice: Notice): Promise<void> {
  let delivery = await deliver(notice, []);
  // Pauses are counted, not the clock, so that an outage of our own uses up no patience.
  for (let pause = FIRST_PAUSE, waited = 0; delivery.faults.length > 0; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    const faults = delivery.faults.join('; ');
    if (waited >= PATIENCE) throw ApplicationFailure.nonRetryable(`Given up: ${faults}`, 'Undelivered');
    setCurrentDetails(`Not taken yet: ${code(faults)}`);
    // The jitter spreads a backlog over an endpoint that has come back.
    await sleep(Math.round(pause * (1 + Math.random() / 5)), { summary: 'post again' });
    waited += pause;
    delivery = await deliver(notice, delivery.served);
  }
}
