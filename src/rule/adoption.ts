// The record of a cluster that Dogwatch did not create.
import type { Facts } from './facts.js';

/** A direct read of a cluster that is to be adopted. */
export interface Found {
  core: string;
  externalId: string;
  facts: Facts;
  /** When the read began. */
  at: number;
  place: string;
}
