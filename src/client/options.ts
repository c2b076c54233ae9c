import type { DogwatchError } from './error.js';

export interface ClientOptions {
  /** The API's base URL. */
  url: string;
  /** A function is called before each request, so that it can renew a token that expires. */
  token?: string | (() => string | Promise<string>);
  /** The tenant that every request is for. A staff token needs one for anything but lists and counts. */
  tenant?: string;
  /** The end user for whom your program acts. Events show it as `actor`. */
  actor?: string;
  /**
   * How long to keep resending after a 429, a 503 or no response, in milliseconds. The default is 75,000 for a read,
   * and 180,000 for a write.
   */
  patience?: number;
  /** Called before the pause that precedes each resend. Throw from it to stop resending. */
  onResend?: (error: DogwatchError) => void;
}

export interface CallOptions {
  signal?: AbortSignal;
}

export interface WriteOptions extends CallOptions {
  /**
   * The default is a new random key, which makes this call's resends safe. Pass your own key to make the call safe to
   * repeat after your program restarts too.
   */
  idempotencyKey?: string;
}

export interface RemoveGroupOptions extends WriteOptions {
  /** Replace a scale of the group whose clock is still running. */
  supersede?: boolean;
}

export interface WatchOptions extends CallOptions {
  /** A wait continues through any outage. This function is called after each failed request. */
  onOutage?: (error: DogwatchError) => void;
}

export interface LogOptions extends CallOptions {
  attempt?: number;
}
