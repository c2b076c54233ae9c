// Chooses the proxy for a call from the environment, by the rules of Go, which kubectl and the Temporal CLI follow.
import { BlockList, isIP } from 'node:net';
import { StartError } from '../process/start-error.js';

const LOOPBACK = ['localhost', '127.0.0.0/8', '::1'];

/**
 * Returns undefined for a direct call. Throws if the call needs a proxy whose URL is malformed, or has a scheme that
 * is not in `schemes`.
 */
export function proxyFor(target: URL, schemes: string[]): URL | undefined {
  const [name, value] = variable(target.protocol === 'http:' ? 'http_proxy' : 'https_proxy');
  const exceptions = variable('no_proxy')[1]
    .toLowerCase()
    .split(/[\s,]+/);
  if (!value || [...LOOPBACK, ...exceptions].some((entry) => matches(entry, target))) return undefined;
  const proxy = URL.parse(value.includes('://') ? value : `http://${value}`);
  if (proxy && schemes.includes(proxy.protocol.slice(0, -1)) && !/%(?![\da-f]{2})/i.test(proxy.href)) return proxy;
  // The value is not quoted, because it may hold a password.
  throw new StartError(
    `${name} must be a URL with the scheme ${schemes.join(' or ')}, such as http://proxy.example:3128. ` +
      'Percent-encode its user and password, or name the host in no_proxy',
  );
}

export function hasProxy(): boolean {
  return ['http_proxy', 'https_proxy'].some((name) => variable(name)[1]);
}

/** An IPv6 address has no brackets here. */
function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, '');
}

/** The lower-case name wins, and an empty variable counts as unset. */
function variable(lowerCase: string): [name: string, value: string] {
  const name = process.env[lowerCase]?.trim() ? lowerCase : lowerCase.toUpperCase();
  return [name, process.env[name]?.trim() ?? ''];
}

function matches(entry: string, target: URL): boolean {
  if (entry === '*') return true;
  // An IPv6 address has a port only if it is in brackets.
  const [, pattern = entry, port] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (target.port || (target.protocol === 'http:' ? '80' : '443'))) return false;
  const host = hostOf(target);
  if (isIP(host)) return isInRange(host, pattern);
  const domain = pattern.replace(/^\*(?=\.)/, '');
  return domain.startsWith('.') ? host.endsWith(domain) : domain !== '' && `.${host}`.endsWith(`.${domain}`);
}

/** `range` is an address or a CIDR block. Any other text matches nothing. */
function isInRange(address: string, range: string): boolean {
  const familyOf = (ip: string): 'ipv4' | 'ipv6' => (isIP(ip) === 6 ? 'ipv6' : 'ipv4');
  const [, network = '', prefix] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const bits = isIP(network) === 6 ? 128 : 32;
  if (!isIP(network) || Number(prefix) > bits) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(prefix ?? bits), familyOf(network));
  return list.check(address, familyOf(address));
}
