import { setFlagsFromString } from 'node:v8';
import { DefaultLogger, Runtime, type LogEntry } from '@temporalio/worker';
import type { Level, Logger } from 'pino';

/** Sends the SDK's logs to ours, and leaves signals to us. It must come before any other use of the SDK's worker. */
export function installSdkRuntime(logger: Logger): void {
  // With memory to spare, V8 lets a heap grow to four times what is live, and a Temporal worker has two heaps.
  setFlagsFromString('--heap-growing-percent=25');
  const verbose = logger.isLevelEnabled('debug');
  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger(verbose ? 'TRACE' : 'INFO', (entry) => logger[levelOf(entry)](entry.meta, entry.message)),
    telemetryOptions: { logging: { forward: {}, filter: { core: verbose ? 'INFO' : 'WARN', other: 'ERROR' } } },
  });
}

/** What the SDK calls information about itself is detail to us. Our workflows and activities keep their level. */
function levelOf({ level, message, meta }: LogEntry): Level {
  // True of the watch queue, and meant.
  if (message.startsWith('No workflows registered')) return 'debug';
  // The native side warns of everyday things, such as an activity that ends after its workflow. This one is not.
  if (meta?.sdkComponent === 'core' && level === 'WARN') return message === 'Failing workflow task' ? 'warn' : 'debug';
  const ours = meta?.sdkComponent === 'workflow' || meta?.sdkComponent === 'activity';
  return level === 'INFO' && !ours ? 'debug' : (level.toLowerCase() as Level);
}
