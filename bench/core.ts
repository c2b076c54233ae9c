// A script for the tests' fake core. A cluster whose name begins with "open" hangs, and any other finishes at once.
import type { Facts } from '../src/rule/facts.js';
import { ScriptedCluster } from '../test/support/scripted-cluster.js';
import { obey, serveProtocol } from '../test/support/scripted-core.js';

export type BenchCore = Awaited<ReturnType<typeof startBenchCore>>;

const PAGE_SIZE = 500;

export async function startBenchCore() {
  const clusters = new Map<string, ScriptedCluster & { name: string }>();
  let calls = 0;
  let message: (() => string) | undefined;

  function add(id: string, name: string, script: Partial<ScriptedCluster>): void {
    clusters.set(id, Object.assign(new ScriptedCluster(script), { name }));
  }

  function pageAt(first: number) {
    const end = first + PAGE_SIZE;
    const items = [...clusters].slice(first, end).map(([id, cluster]) => {
      return { id, name: cluster.name, ...cluster.facts, ...(message && cluster.hangs && { message: message() }) };
    });
    return { items, nextCursor: end < clusters.size ? String(end) : null };
  }

  const server = await serveProtocol((call) => {
    const { verb, id, body, cursor } = call;
    calls += 1;
    if (verb === 'list') return { status: 200, body: pageAt(Number(cursor ?? 0)) };
    if (verb === 'start' && !clusters.has(id)) add(id, body.name, { hangs: body.name.startsWith('open') });
    const cluster = clusters.get(id);
    if (!cluster) return { status: 404 };
    const reply = obey(cluster, call);
    return message && reply.status === 200
      ? { ...reply, body: { ...(reply.body as object), message: message() } }
      : reply;
  });

  return {
    ...server,
    /** Requests of every kind. Each page of a list is one. */
    calls: () => calls,

    /** Adds a cluster that Dogwatch did not create. */
    existing: (name: string, facts: Facts) => add(`external-${name}`, name, { facts }),

    /** Sets the message of every later read. */
    say: (next: () => string) => void (message = next),

    finish(name: string): void {
      const cluster = [...clusters.values()].find((each) => each.name === name);
      if (!cluster) throw new Error(`${name} was never started`);
      cluster.hangs = false;
      cluster.finish();
    },
  };
}
