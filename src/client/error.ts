import type { Problem } from './types.js';

export class DogwatchError extends Error {
  override readonly name = 'DogwatchError';
  /** The HTTP status. Undefined when there was no response. */
  readonly status?: number;
  /** The API's problem document. Undefined when the response came from something else, such as a proxy. */
  readonly problem?: Problem;
  /** The pause that the server asked for, in milliseconds. */
  readonly retryAfter?: number;

  /** True if an earlier try of this request also failed. */
  resent = false;
  /** Only for a write. False means that none of its tries was applied, and true that one may have been. */
  mayHaveApplied?: boolean;

  constructor(message: string, details: Pick<DogwatchError, 'status' | 'problem' | 'retryAfter' | 'cause'> = {}) {
    super(message, { cause: details.cause });
    this.status = details.status;
    this.problem = details.problem;
    this.retryAfter = details.retryAfter;
  }

  /** True if the error is transient, so that the same request may succeed later. */
  get passing(): boolean {
    return this.status === undefined || [408, 429, 502, 503, 504].includes(this.status);
  }
}
