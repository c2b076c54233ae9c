// Recognizes addresses and file paths in a message by their shape, so that it also works on messages that were stored
// long ago, under another config.
import { isIPv6 } from 'node:net';

const ADDRESS = '[address]';
const PATH = '[path]';

/** The rest of a URL or a path, without the punctuation of the sentence around it. */
const REST = String.raw`[^\s"'<>]*[^\s"'<>.,:;!?)]`;
const LABEL = String.raw`[a-z0-9][\w-]{0,62}`;
const HOST = String.raw`${LABEL}(?:\.${LABEL}){0,20}`;
const WORD_START = String.raw`(?<![\w.-])`;
const PORT = String.raw`:\d{1,5}`;
const NETWORK_ERROR = 'E(?:CONN[A-Z]+|NOTFOUND|AI_[A-Z]+|TIMEDOUT|HOST[A-Z]+|NET[A-Z]+|ADDR[A-Z]+)';

const ANY_URL = new RegExp(String.raw`\b[a-z][a-z0-9+]{1,20}://${REST}`, 'gi');

/** The first group of each pattern is kept, and the rest of the match is replaced. */
const ADDRESSES = [
  // Node, undici, curl and Go name a host after these words, and the host may be a single label.
  String.raw`((?:connect|getaddrinfo) ${NETWORK_ERROR} |resolve host:? |\bDNS:|\bHost: (?=\S+ is not))${HOST}(?:${PORT})?`,
  String.raw`((?:attempted address:|dial tcp|cert's CN:|tcp: lookup|connect to(?= \S+ port \d)) )${HOST}(?:${PORT})?`,
  // A range such as 10.0.0.0/16 stays, because it is the tenant's own network. A truncated message ends in "…".
  String.raw`()${WORD_START}(?:\d{1,3}(?:\.\d{1,3}){3}(?!\.?\w|/\d)(?:${PORT})?|\d{1,3}\.\d{1,3}\.\d{0,3}\.?(?=…))`,
  // Any other short number is more likely a line of a file, as in main.tf:12.
  String.raw`()${WORD_START}(?:${HOST}\.[a-z]{2,30}|localhost):(?:80|443|\d{4,5})\b`,
  String.raw`()${WORD_START}${HOST}\.(?:internal|local|localdomain|svc|lan|corp)(?![\w-]|\.\w)(?:${PORT})?`,
].map((pattern) => new RegExp(pattern, 'gi'));

/** Node prints the port after an address with no brackets. */
const IPV6_CANDIDATE = /(?<![\w:])(?:\[[0-9a-f:.]{3,45}\](?::\d{1,5})?|[0-9a-f:][0-9a-f:.]{1,50}[0-9a-f](?![\w/]))/gi;
/** The routes of Dogwatch's API and of the HTTP core protocol are no secret. */
const FILE_PATH = new RegExp(String.raw`(?<![\w/.\]})-])/(?!v1/|clusters\b)[\w.~@+%-]+/${REST}`, 'g');

/** `hosts` are hidden wherever they stand. Each must have a dot, because a single label may be an ordinary word. */
export function hideAddresses(message: string, hosts: string[] = []): string {
  const text = message.replace(ANY_URL, ADDRESS).replace(IPV6_CANDIDATE, (each) => (isAddress(each) ? ADDRESS : each));
  const byShape = ADDRESSES.reduce((rest, shape) => rest.replace(shape, `$1${ADDRESS}`), text);
  return hosts.reduce((rest, host) => rest.replaceAll(host, ADDRESS), byShape).replace(FILE_PATH, PATH);
}

function isAddress(candidate: string): boolean {
  return [candidate, candidate.replace(/:\d+$/, '').replace(/^\[|\]$/g, '')].some((text) => isIPv6(text));
}
