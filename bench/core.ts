// A script for the tests' fake core. A cluster whose name begins with "open" hangs, and any other finishes at once.
import { ScriptedCluster } from '../test/support/scripted-cluster.js';
import { obey, serveProtocol } from '../test/support/scripted-core.js';

export type BenchCore = Awaited<ReturnType<typeof startBenchCore>>;

export async function startBenchCore() {
  const clusters = new Map<string, ScriptedCluster & { name: string; observedAt: number }>();
  let observations = 0;
  let message: (() => string) | undefined;

  const server = await serveProtocol((call) => {
    const { verb, id, body } = call;
    if (verb === 'start' && !clusters.has(id)) {
      const cluster = new ScriptedCluster({ hangs: body.name.startsWith('open') });
      clusters.set(id, Object.assign(cluster, { name: body.name, observedAt: 0 }));
    }
    const cluster = clusters.get(id);
    if (verb === 'observe') observations += 1;
    if (!cluster) return { status: 404 };
    if (verb === 'observe') cluster.observedAt = Date.now();
    const reply = obey(cluster, call);
    return message && reply.status === 200
      ? { ...reply, body: { ...(reply.body as object), message: message() } }
      : reply;
  });

  return {
    ...server,
    observations: () => observations,

    /** Sets the message of every later read. */
    say: (next: () => string) => void (message = next),

    finish(name: string): void {
      const cluster = [...clusters.values()].find((each) => each.name === name);
      if (!cluster) throw new Error(`${name} was never started`);
      cluster.hangs = false;
      cluster.finish();
    },

    /** How many of the hanging clusters have not been observed since this time. */
    unobservedSince: (time: number) =>
      [...clusters.values()].filter(({ hangs, observedAt }) => hangs && observedAt < time).length,
  };
}
