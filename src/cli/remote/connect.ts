// Builds the client from a command's flags and the environment.
import { type ClientOptions, Dogwatch } from '../../client/index.js';
import { DEFAULT_URL, type Flags } from './flags.js';

export function connect(
  { url, tenant, actor }: Flags,
  resending: Pick<ClientOptions, 'patience' | 'onResend'>,
): Dogwatch {
  return new Dogwatch({
    url: url ?? variable('DOGWATCH_URL') ?? DEFAULT_URL,
    token: variable('DOGWATCH_TOKEN'),
    tenant,
    actor: actor ?? variable('DOGWATCH_ACTOR'),
    ...resending,
  });
}

/** An empty variable counts as unset. */
export function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}
