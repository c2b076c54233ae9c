import { ApiError } from './problem.js';

/** Returns the entry of the core that the request names. The default is the first core. */
export function chooseCore<T>(cores: [string, T][], wanted?: string): [string, T] {
  const chosen = cores.find(([name]) => name === (wanted ?? name));
  if (!chosen) throw new ApiError('invalid', `core: must be one of ${cores.map(([name]) => name).join(', ')}`);
  return chosen;
}
