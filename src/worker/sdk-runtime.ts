import { setFlagsFromString } from 'node:v8';
import { DefaultLogger, Runtime, type LogEntry } from '@temporalio/worker';
import type { Level, Logger } from 'pino';

/**
 * Sends the SDK's logs to Dogwatch's logger, and turns off the SDK's handling of process signals. Call this before any
 * other use of the SDK's worker package.
 */
export function installSdkRuntime(logger: Logger): void {
  // When memory is plentiful, V8 lets a heap grow to four times its live data, and a Temporal worker has two heaps.
  setFlagsFromString('--heap-growing-percent=25');
  const verbose = logger.isLevelEnabled('debug');
  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger(verbose ? 'TRACE' : 'INFO', (entry) => logger[levelOf(entry)](entry.meta, entry.message)),
    telemetryOptions: { logging: { forward: {}, filter: { core: verbose ? 'INFO' : 'WARN', other: 'ERROR' } } },
  });
}

/** The SDK's own INFO messages are logged as debug. Messages from workflows and activities keep their level. */
function levelOf({ level, message, meta }: LogEntry): Level {
  // These are expected: the watch task queue runs only activities, and a recovery only workflows.
  if (/^No (workflows|activities) registered/.test(message)) return 'debug';
  // The SDK's native code warns about routine events, such as an activity that ends after its workflow. A failing
  // workflow task is not routine, so it stays a warning.
  if (meta?.sdkComponent === 'core' && level === 'WARN') return message === 'Failing workflow task' ? 'warn' : 'debug';
  const ours = meta?.sdkComponent === 'workflow' || meta?.sdkComponent === 'activity';
  return level === 'INFO' && !ours ? 'debug' : (level.toLowerCase() as Level);
}
