// Says why a list may look better than the fleet is.
import { type Dogwatch, DogwatchError, type Session } from '../../client/index.js';
import { sanitize } from '../terminal.js';

export const UNSUPERVISED = 'Supervision has stopped: Temporal or its workers do not answer, so no status changes.';

export function warn(text: string): void {
  console.error(`warning: ${sanitize(text)}`);
}

/** Lists need no Temporal worker, so they cannot tell. Any other error is left to the command's own requests. */
export function isUnsupervised(api: Dogwatch): Promise<boolean> {
  return api.ready().then(
    () => false,
    (error: unknown) => error instanceof DogwatchError && error.problem?.code === 'unavailable',
  );
}

/** It is no error, because a core that has left the config may still have clusters. */
export function warnOfUnknownCore({ cores }: Session, core: string | undefined): void {
  const names = cores.map(({ name }) => name);
  if (core !== undefined && !names.includes(core))
    warn(`There is no core "${core}". The config has ${names.join(', ')}.`);
}
