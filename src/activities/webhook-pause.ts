// How long an endpoint is left alone after it has asked for that, or has shown that it is overloaded.
import type { Dispatcher } from 'undici';
import { MINUTE } from '../rule/time.js';

/** Standard Webhooks advises a sender to throttle after these. */
const OVERLOADED = [429, 502, 504];
const FIRST_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS = MINUTE;
const MAX_RETRY_AFTER_MS = 60 * MINUTE;

/** All the posts of one process to one endpoint share a pause. */
export class Pause {
  private end = 0;
  private backoff = 0;

  get remainingMs(): number {
    return Math.max(0, Math.ceil(this.end - performance.now()));
  }

  /** On the clock of `performance.now`. */
  get endsAt(): number {
    return this.end;
  }

  onReply({ statusCode: status, headers }: Dispatcher.ResponseData): void {
    if (status >= 200 && status < 300) {
      this.backoff = 0;
      return;
    }
    const retryAfter = retryAfterOf(String(headers['retry-after']));
    if (retryAfter > 0) this.extend(Math.min(retryAfter, MAX_RETRY_AFTER_MS));
    // The posts that were under way together count as one.
    else if (OVERLOADED.includes(status) && this.remainingMs === 0) {
      this.backoff = Math.min(2 * this.backoff || FIRST_BACKOFF_MS, MAX_BACKOFF_MS);
      this.extend(this.backoff);
    }
  }

  private extend(milliseconds: number): void {
    this.end = Math.max(this.end, performance.now() + milliseconds);
  }
}

/** The header holds seconds or a date. NaN if it holds neither. */
function retryAfterOf(header: string): number {
  return /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
}
