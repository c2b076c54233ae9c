// Posts to one of Slack's incoming webhooks, within Slack's rate limit.
import delay from 'delay';
import { type Dispatcher, request } from 'undici';
import { withTimeout } from '../concurrency/timeout.js';
import type { Pause } from './webhook-pause.js';
import { POST_HEADERS, POST_TIMEOUT_MS, PostDeferred, PostRejected, type Sender } from './webhook-post.js';

/** Slack allows one message a second, and may disable an app that goes on posting after a 429. */
const INTERVAL_MS = 1000;
/** A post's wait for its turn and its own timeout must together fit into the 20 s of the `deliver` activity. */
const MAX_WAIT_MS = 8000;

export function slackSender(url: string, pause: Pause): Sender {
  let nextTurn = 0;

  async function takeTurn(): Promise<void> {
    const now = performance.now();
    const turn = Math.max(now, nextTurn, pause.endsAt);
    if (turn - now <= MAX_WAIT_MS) {
      nextTurn = turn + INTERVAL_MS;
      await delay(turn - now);
      // An earlier post may have been answered with 429 in the meantime.
      if (pause.endsAt <= turn) return;
    }
    throw new PostDeferred("waits for Slack's rate limit");
  }

  return async (body) => {
    await takeTurn();
    return withTimeout({ timeoutMs: POST_TIMEOUT_MS }, async (signal) => {
      const reply = await request(url, { method: 'POST', headers: POST_HEADERS, body, signal });
      const status = reply.statusCode;
      pause.onReply(reply);
      const word = await errorWordOf(reply);
      // Such as 400 invalid_payload, 403 action_prohibited, 404 no_service and 410 channel_is_archived.
      const permanent = status >= 400 && status < 500 && status !== 408 && status !== 429;
      if (permanent) throw new PostRejected(`answered ${status} ${word}`.trim());
      return status;
    });
  };
}

/** Slack names an error in one word. Any other body is left out, because a proxy's page may quote the URL. */
async function errorWordOf({ body }: Dispatcher.ResponseData): Promise<string> {
  for await (const chunk of body) return /^[a-z_]{1,60}$/.exec(String(chunk).trim())?.[0] ?? '';
  return '';
}
