import type { Delivery } from './activities.js';

export interface PacedDelivery extends Delivery {
  /** Milliseconds until the first of the unserved endpoints takes a post again. Absent if one of them does now. */
  retryAfter?: number;
}
