import pTimeout from 'p-timeout';
import type { Config, CoreConfig } from '../../config/config.js';
import { type NamedCore, openCore, type OpenOptions } from '../../cores/registry.js';
import { spoken } from '../../rule/deadlines.js';
import { type Finding, findingOf } from './report.js';

const LIMIT = 10_000;
const UNREACHED: Partial<Record<CoreConfig['type'], string>> = {
  http: 'Start it, or check the url.',
  'cluster-api': 'Check that it runs, and the server and certificate in the kubeconfig.',
};

export function checkCore(config: Config, [name, core]: NamedCore, options: OpenOptions): Promise<Finding> {
  return findingOf(`core ${name}`, async () => {
    // Serving it would write to the data folder.
    if (core.type === 'sandbox') return 'the sandbox is built in. It simulates clusters, and makes no real one';
    const call = new AbortController();
    const message = `It did not answer within ${spoken(LIMIT)}. Check that it runs and can be reached from here.`;
    try {
      return await pTimeout(openCore(config, [name, core], options).check(call), { milliseconds: LIMIT, message });
    } catch (cause) {
      // Only a fault of the transport has a cause. Its words are shared with every other call, so they hold no mend.
      const mend = UNREACHED[core.type];
      if (!mend || !(cause instanceof Error && cause.cause)) throw cause;
      throw new Error(`${cause.message} ${mend}`, { cause });
    } finally {
      call.abort();
    }
  });
}
