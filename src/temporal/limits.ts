// For the calls that have something better to do than wait when they meet one of Temporal's limits.
import {
  Client,
  Connection,
  type ConnectionOptions,
  defaultGrpcRetryOptions,
  isGrpcServiceError,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';
import { isCode } from './grpc.js';

const twins = new WeakMap<Client, Client>();

/** Whether Temporal refused the call because of a limit. The error may be the cause of another. */
export function isOverLimit(error: unknown): boolean {
  if (isGrpcServiceError(error)) return isCode(error, 'RESOURCE_EXHAUSTED');
  return error instanceof Error && isOverLimit(error.cause);
}

/** A client like this one, whose calls fail at once at a limit. The SDK would retry them in silence, for seconds. */
export function withoutLimitRetries(client: Client): Client {
  const twin = twins.get(client) ?? createTwin(client);
  twins.set(client, twin);
  return twin;
}

function createTwin(client: Client): Client {
  const { address, credentials, channelArgs, metadata, apiKey }: ConnectionOptions = (client.connection as Connection)
    .options;
  const defaults = defaultGrpcRetryOptions();
  const retry = makeGrpcRetryInterceptor({
    ...defaults,
    retryableDecider: (attempt, status) =>
      !isCode(status, 'RESOURCE_EXHAUSTED') && defaults.retryableDecider(attempt, status),
  });
  const connection = Connection.lazy({ address, credentials, channelArgs, metadata, interceptors: [retry] });
  // The SDK does not take an API key together with credentials.
  if (apiKey) connection.setApiKey(apiKey);
  return new Client({ connection, namespace: client.options.namespace });
}
