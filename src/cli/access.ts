import { lookup } from 'node:dns/promises';
import { BlockList } from 'node:net';
import type { Access } from '../api/app.js';
import { type Config, hasSignIn } from '../config/config.js';
import { readTokens } from '../config/tokens.js';
import { messageOf, StartError } from '../process/start-error.js';
import type { ApiOptions } from './options.js';

/** Refuses to expose the API to other machines without a sign-in, unless --allow-anonymous is set. */
export async function accessFor(
  config: Config,
  { host, allowAnonymous, allowHost = [] }: Pick<ApiOptions, 'host' | 'allowAnonymous' | 'allowHost'>,
): Promise<Access> {
  const tokens = readTokens(config.tokens);
  if (!hasSignIn(config) && !allowAnonymous && !(await isLoopback(host))) {
    throw new StartError(
      `With neither tokens nor oidc in the config, anyone who reaches ${host} could delete every cluster. ` +
        'Add one of them, or pass --allow-anonymous if something else guards the port.',
    );
  }
  return { tokens, oidc: config.oidc, hosts: [host, ...allowHost] };
}

async function isLoopback(host: string): Promise<boolean> {
  const loopback = new BlockList();
  loopback.addSubnet('127.0.0.0', 8);
  loopback.addAddress('::1', 'ipv6');
  const addresses = await lookup(host, { all: true }).catch((error: unknown) => {
    throw new StartError(`Cannot listen on ${host}: ${messageOf(error)}`);
  });
  return addresses.every(({ address, family }) => loopback.check(address, family === 6 ? 'ipv6' : 'ipv4'));
}
