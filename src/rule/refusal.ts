/** Why a request was not carried out. */
export interface Refusal {
  code: 'invalid' | 'not-found' | 'conflict' | 'key-reused' | 'unavailable';
  message: string;
  /** The id of the operation that is in the way. */
  operation?: string;
}

/** A refusal as an error. The API turns it into a problem document. */
export class Refused extends Error {
  constructor(readonly refusal: Refusal) {
    super(refusal.message);
  }
}
