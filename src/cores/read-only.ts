import { type Core, StartRefused } from './core.js';

/** Orders are refused long before this. It also holds for an operation that was opened before the config changed. */
export function withoutWrites(core: Core, name: string): Core {
  const message = `The core "${name}" is readOnly, so Dogwatch writes nothing to it.`;
  return {
    ...core,
    start: () => Promise.reject(new StartRefused('read-only', message)),
    stop: () => Promise.reject(new Error(message)),
  };
}
