// A core that keeps the protocol's promises and is as unpleasant as they allow, behind a gateway that sometimes lies.
import { setTimeout as sleep } from 'node:timers/promises';
import { GATEWAY_PAGES, serveProtocol } from '../support/scripted-core.js';
import { UnrulyCluster } from './cluster.js';
import { CALL_TIMEOUT_MS, type CoreEntry, type CoreName } from './journal.js';
import type { SeededRandom } from './random.js';

const ERROR_ODDS = { none: 85, throttled: 4, hung: 3, dropped: 4, garbled: 2, bloated: 2 };
const LIES = { '404 page': GATEWAY_PAGES.notFound, 'sign-in page': GATEWAY_PAGES.signIn };

export type UnrulyCore = Awaited<ReturnType<typeof startUnrulyCore>>;

export async function startUnrulyCore(name: CoreName, random: SeededRandom, log: CoreEntry[]) {
  /** By id, so a late call reaches the cluster that it was meant for even after the name is used again. */
  const clusters = new Map<string, UnrulyCluster>();
  const calls = random.stream('calls');
  const currentLie = lyingGateway(random.stream('gateway'));
  const record = (cluster: string, entry: object) => log.push({ at: Date.now(), cluster, ...entry } as CoreEntry);

  /** Tokens are not seeded, so an attempt's choices follow from how many attempts its cluster's name has had. */
  const tokens = new Map<string, string[]>();
  function randomFor(token: string, job) {
    const known = tokens.get(job.name) ?? [];
    if (!known.includes(token)) tokens.set(job.name, [...known, token]);
    return random.stream(`${job.name}/${tokens.get(job.name)!.indexOf(token)}`);
  }

  function clusterOf(id: string) {
    if (!clusters.has(id)) clusters.set(id, new UnrulyCluster(name, randomFor, (entry) => record(id, entry)));
    return clusters.get(id)!;
  }

  const server = await serveProtocol(async (call) => {
    const lie = currentLie();
    const error = lie ?? calls.pick(ERROR_ODDS);
    if (error !== 'none') record(call.id, { what: error });
    if (lie) return LIES[lie];
    if (error === 'throttled') return { status: 429, headers: { 'retry-after': '1' } };
    if (error === 'hung') await sleep(CALL_TIMEOUT_MS * calls.between(1.2, 4), undefined, { ref: false });

    const reply = clusterOf(call.id).carryOut(call);
    if (error === 'hung' || error === 'dropped') return { status: 0 };
    const status = call.verb === 'observe' ? 200 : 502;
    if (error === 'garbled') return { status, body: '{"ready": tr' };
    if (error === 'bloated') return { status, body: { ...(reply.body as object), more: 'x'.repeat(2 ** 21) } };
    const facts = reply.status === 200 ? reply.body : null;
    if (call.verb === 'observe') record(call.id, { what: 'showed', facts, real: clusterOf(call.id).real });
    return reply;
  });
  return { ...server, clusterOf };
}

/** Every so often the gateway answers all calls itself for a while, with each of its pages in turn. */
function lyingGateway(random: SeededRandom) {
  const pages = random.shuffled(Object.keys(LIES) as (keyof typeof LIES)[]);
  let window = { number: -1, from: 0, to: Date.now() };
  return () => {
    while (Date.now() >= window.to) {
      const from = window.to + random.between(6000, 18_000);
      window = { number: window.number + 1, from, to: from + random.between(500, 3000) };
    }
    return Date.now() >= window.from ? pages[window.number % pages.length] : undefined;
  };
}
