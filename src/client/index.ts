// What the package exports.
export { Dogwatch, type OperationOrId, type RetryOutcome } from './dogwatch.js';
export { DogwatchError } from './error.js';
export type * from './options.js';
export { retryAll, type RetryAllOptions, type RetryResult, type RetryTally, tallyOf } from './retry-all.js';
export type * from './types.js';
export type { WebhookMessage } from './webhook-message.js';
