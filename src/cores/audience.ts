// What each reader may see of what a core has said. It is applied where data leaves Dogwatch, so that Temporal keeps the
// full text for staff.
import type { ObservedState } from '../rule/observed.js';
import { hideAddresses } from './addresses.js';
import type { Core, Cores } from './core.js';

export interface Audience {
  seesLinks: boolean;
  /** Rewrites a text that may quote a core. */
  reword(text: string): string;
}

export const STAFF: Audience = { seesLinks: true, reword: (text) => text };

/** The fields that may quote a core, at any depth. A group may have such a name too, but its value is never text. */
const QUOTING_FIELDS = ['message', 'detail', 'code'];

/** Anyone who is not staff. It never rejects. */
export async function tenantsOf(cores: Cores): Promise<Audience> {
  const hosts = (await Promise.all([...cores.values()].map(hostOf))).filter((host) => /\.[a-z]/.test(host));
  return { seesLinks: false, reword: (text) => hideAddresses(text, hosts) };
}

/** A copy of any JSON value. An operation's `link` moves from its snapshot to its top level, as a cluster has it. */
export function asSeenBy<T>(audience: Audience, value: T): T {
  if (Array.isArray(value)) return value.map((item: unknown) => asSeenBy(audience, item)) as T;
  if (typeof value !== 'object' || value === null) return value;
  const fields = Object.entries<unknown>(withLinkOnTop(value)).flatMap(([name, field]) => {
    // Parameters are the tenant's own data, whatever their names.
    if (typeof field !== 'string') return [[name, name === 'parameters' ? field : asSeenBy(audience, field)]];
    if (name === 'link' && !audience.seesLinks) return [];
    return [[name, QUOTING_FIELDS.includes(name) ? audience.reword(field) : field]];
  });
  return Object.fromEntries(fields) as T;
}

function withLinkOnTop(value: { observed?: ObservedState }): Record<string, unknown> {
  const { link, ...snapshot } = value.observed?.snapshot ?? {};
  return link ? { ...value, link, observed: { ...value.observed, snapshot } } : value;
}

/** Empty if the core's place names no server, or cannot be read. */
async function hostOf(core: Core): Promise<string> {
  try {
    const [server = ''] = ((await core.place?.()) ?? '').split(' ');
    return new URL(server).hostname;
  } catch {
    return '';
  }
}
