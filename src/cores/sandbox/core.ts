import { ConfigError } from '../../config/fields/config-error.js';
import type { Core, CoreContext } from '../core.js';
import { DEFAULT_CALL_TIMEOUT_MS } from '../http/config.js';
import { httpCore } from '../http/core.js';

/** The sandbox answers 400 for any other id, because an id is its file's name. */
const SANDBOX_ID = /^[\w~-][\w.~-]{0,199}$/;

/** The HTTP core, pointed at the simulated provisioner of src/sandbox, which this process serves itself. */
export function sandboxCore({ name, sandboxUrl }: CoreContext): Core {
  if (!sandboxUrl) throw new ConfigError(`cores.${name}: this core is the sandbox, and no sandbox is running`);
  return {
    ...httpCore({ url: sandboxUrl, timeout: DEFAULT_CALL_TIMEOUT_MS }, ['list', 'logs']),
    identify: (id) => Promise.resolve(SANDBOX_ID.test(id) ? id : null),
  };
}
