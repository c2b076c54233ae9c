/** Why a request was not carried out. */
export interface Refusal {
  code: 'invalid' | 'not-found' | 'conflict' | 'key-reused' | 'unavailable';
  message: string;
  /** The id of the operation that is in the way. */
  operation?: string;
}

/** A refusal as an error. The API turns it into a problem document. */
export class Refused extends Error {
  constructor(
    readonly refusal: Refusal,
    /** Only for a write that is refused as `unavailable`: it was sent, and its outcome is not known. */
    readonly mayHaveApplied = false,
  ) {
    super(refusal.message);
  }
}
