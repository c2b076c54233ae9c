// What the package exports.
export {
  Dogwatch,
  type OperationOrId,
  type RemoveGroupOptions,
  type RetryOutcome,
  type WatchOptions,
  type WriteOptions,
} from './dogwatch.js';
export { DogwatchError } from './error.js';
export type { CallOptions, ClientOptions } from './transport.js';
export type * from './types.js';
