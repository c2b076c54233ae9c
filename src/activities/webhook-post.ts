// What the senders of every webhook format share.
import type { WebhookEvent } from '../workflows/definitions/payloads.js';

export const POST_TIMEOUT_MS = 10_000;
export const POST_HEADERS = { 'content-type': 'application/json', 'user-agent': 'dogwatch' };

/** Posts the body, and resolves with the HTTP status. */
export type Sender = (body: string, input: WebhookEvent) => Promise<number>;

/** The endpoint has said that it will never accept this post. */
export class PostRejected extends Error {}

/** The endpoint wants no more posts at all. */
export class EndpointGone extends PostRejected {
  readonly status = 410;
}

/** Nothing was posted, in order to keep to the endpoint's rate limit. */
export class PostDeferred extends Error {}
