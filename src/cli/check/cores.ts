import { withTimeout } from '../../concurrency/timeout.js';
import type { Config } from '../../config/config.js';
import { UnprovenAbsence } from '../../cores/core.js';
import { CORE_TYPES, type NamedCore, openCore, type OpenOptions } from '../../cores/registry.js';
import { formatDuration } from '../../rule/time.js';
import { type Finding, findingOf } from './report.js';

const CHECK_TIMEOUT_MS = 10_000;

export async function checkCore(config: Config, [name, core]: NamedCore, options: OpenOptions): Promise<Finding> {
  let warn = false;
  const finding = await findingOf(`core ${name}`, async () => {
    // The sandbox is not started, because it would write to the data folder.
    if (core.type === 'sandbox') return 'the sandbox is built in. It simulates clusters, and makes no real one';
    const message = `The core did not answer within ${formatDuration(CHECK_TIMEOUT_MS)}. Check that it runs and can be reached from here.`;
    try {
      const opened = openCore(config, [name, core], options);
      return await withTimeout({ timeoutMs: CHECK_TIMEOUT_MS, message }, (signal) => opened.check({ signal }));
    } catch (cause) {
      // A core whose own 404 is a page works, so this is no failure.
      if (cause instanceof UnprovenAbsence) {
        warn = true;
        return `${cause.message} Check the url, and prove it with --conformance.`;
      }
      // Only a transport error has a cause. Transport errors are generic, so add a hint here.
      const hint = CORE_TYPES[core.type].unreachableHint;
      if (!hint || !(cause instanceof Error && cause.cause)) throw cause;
      throw new Error(`${cause.message} ${hint}`, { cause });
    }
  });
  return { ...finding, warn };
}
