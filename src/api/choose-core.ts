import { ApiError } from './problem.js';

/** Takes the entry of the core that a request names, or else the first. */
export function chooseCore<T>(cores: [string, T][], wanted?: string): [string, T] {
  const chosen = cores.find(([name]) => name === (wanted ?? name));
  if (!chosen) throw new ApiError('invalid', `core: must be one of ${cores.map(([name]) => name).join(', ')}`);
  return chosen;
}
