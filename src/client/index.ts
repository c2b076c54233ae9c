// What the package exports.
export { Dogwatch, type OperationOrId, type RetryOutcome } from './dogwatch.js';
export { DogwatchError } from './error.js';
export type * from './options.js';
export type * from './types.js';
