import {
  Client,
  Connection,
  type ConnectionOptions,
  defaultGrpcRetryOptions,
  makeGrpcRetryInterceptor,
} from '@temporalio/client';
import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';
import pRetry from 'p-retry';
import { routeTemporalClient } from '../network/temporal.js';
import type { Lifecycle } from '../process/lifecycle.js';
import { messageOf, StartError } from '../process/start-error.js';
import { prepareNamespace } from './namespace.js';

type Interceptor = NonNullable<ConnectionOptions['interceptors']>[number];

/** A try with less time than this would end as a timeout, and hide the error that Temporal gave. */
const MIN_TRY_MS = 250;

export interface TemporalSettings {
  namespace: string;
  connectionOptions: ClientConnectConfig['connectionOptions'];
}

/** Reads the standard TEMPORAL_* variables and temporal.toml. */
export function temporalSettings(): TemporalSettings {
  try {
    const { namespace, connectionOptions } = readSettings();
    const address = connectionOptions.address || 'localhost:7233';
    return { namespace: namespace || 'default', connectionOptions: { ...connectionOptions, address } };
  } catch (error) {
    // After its first line, a TOML error quotes the file, which may hold an API key.
    throw new StartError(`Cannot read the TEMPORAL_* settings: ${messageOf(error).split('\n')[0]}`);
  }
}

function readSettings(): ClientConnectConfig {
  // An unset shell variable is often passed on as '', and an empty TEMPORAL_API_KEY would turn TLS on.
  const overrideEnvVars = Object.fromEntries(Object.entries(process.env).flatMap(([k, v]) => (v ? [[k, v]] : [])));
  try {
    return loadClientConnectConfig({ overrideEnvVars });
  } catch (error) {
    // The SDK throws a TypeError for a config file that has no profile, such as an empty file.
    if (!(error instanceof TypeError)) throw error;
    return loadClientConnectConfig({ overrideEnvVars, configSource: { data: '[profile]' } });
  }
}

/**
 * Resolves once the namespace is ready for Dogwatch, however long Temporal takes to come up. The connection stays open
 * until the process exits. If it were closed, a retry that the SDK had scheduled would throw where nothing can catch
 * it.
 */
export async function connectClient(lifecycle: Lifecycle, settings: TemporalSettings): Promise<Client> {
  const client = createClient(settings);
  const { connection } = client;
  const { namespace } = settings;
  await waitForTemporal(lifecycle, settings, async () => {
    await connection.withDeadline(Date.now() + 3000, () => connection.workflowService.describeNamespace({ namespace }));
    await connection.withAbortSignal(lifecycle.signal, () => prepareNamespace(client));
  });
  return client;
}

/** A client that connects at its first call. */
export function createClient({ namespace, connectionOptions }: TemporalSettings): Client {
  routeTemporalClient(connectionOptions.address);
  // By default, gRPC waits up to two minutes before it notices that Temporal is back.
  const channelArgs = { 'grpc.max_reconnect_backoff_ms': 1000 };
  const connection = Connection.lazy({ ...connectionOptions, channelArgs, interceptors: [retryWithinDeadline] });
  return new Client({ connection, namespace });
}

/** The SDK's own retry sleeps past the call's deadline. This one gives up before such a pause, with Temporal's error. */
const retryWithinDeadline: Interceptor = (options, nextCall) => {
  const defaults = defaultGrpcRetryOptions();
  const lastTryAt = Number(options.deadline ?? Infinity) - MIN_TRY_MS;
  let pause = 0;
  return makeGrpcRetryInterceptor({
    retryableDecider(attempt, status) {
      pause = defaults.delayFunction(attempt, status);
      return defaults.retryableDecider(attempt, status) && Date.now() + pause < lastTryAt;
    },
    delayFunction: () => pause,
  })(options, nextCall);
};

export function waitForTemporal<T>(
  lifecycle: Lifecycle,
  settings: TemporalSettings,
  call: () => Promise<T>,
): Promise<T> {
  const { namespace, connectionOptions } = settings;
  return pRetry(call, {
    forever: true,
    minTimeout: 250,
    maxTimeout: 3000,
    signal: lifecycle.signal,
    onFailedAttempt: ({ message }) => {
      if (lifecycle.signal.aborted) return;
      lifecycle.logger.warn({ namespace, reason: message }, `Waiting for Temporal at ${connectionOptions.address}`);
    },
  });
}
