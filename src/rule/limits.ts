export const LIMITS = {
  bodyBytes: 64 * 1024,
  groups: 100,
  workers: 5000,
  /** Characters of the id by which a core knows an adopted cluster. */
  externalId: 400,
  /** Levels of nesting in a cluster's parameters. */
  parameterDepth: 32,
  /** Characters of JSON in the parameters of all of a cluster's groups, which its record holds. */
  groupParameters: 64 * 1024,
  /** Events that an operation keeps: the first, and the latest. */
  events: 100,
  /** Operations, and idempotency keys, that a cluster remembers. */
  remembered: 100,
  /** Seconds for which one request waits for a change. */
  wait: 60,
  /** Characters of a core's message. */
  message: 2000,
  /** Characters of that message which an event keeps. */
  eventMessage: 500,
  /** Characters of an event's `by`. */
  callerName: 100,
  /** Characters of an event's `actor`. */
  actor: 256,
  /** Bytes of an attempt's log, counted from its end. */
  logBytes: 256 * 1024,
} as const;

export const DNS_LABEL = /^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/;
/** The tenant of a staff token, and of a list that covers every tenant. */
export const ALL_TENANTS = '*';
export const LABEL_PREFIX = /^[a-z0-9-]{0,63}$/;

export function truncate(text: string, length: number = LIMITS.message): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

export function nestsWithin(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return levels > 0 && Object.values(value).every((child) => nestsWithin(child, levels - 1));
}
