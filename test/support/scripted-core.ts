// Serves scripted clusters over the HTTP core protocol.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Facts } from '../../src/rule/facts.js';
import { type CoreCall, NEW_FACTS, ScriptedCluster } from './scripted-cluster.js';

export interface CoreReply {
  /** 0 drops the connection. */
  status: number;
  /** Anything but text is sent as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
}

/** What a gateway in front of the core answers, on any route, while the core gets no call. */
export const GATEWAY_PAGES = {
  notFound: {
    status: 404,
    headers: { 'content-type': 'text/html' },
    body: '<html>\r\n<head><title>404 Not Found</title></head>\r\n<body><hr><center>nginx</center></body>\r\n</html>',
  },
  signIn: {
    status: 200,
    headers: { 'content-type': 'text/html' },
    body: '<!DOCTYPE html><title>Sign in</title><form method="post"><input name="user"></form>',
  },
} satisfies Record<string, CoreReply>;

/** Turns each request into a call, and sends the reply that `answer` gives. */
export async function serveProtocol(answer: (call: CoreCall) => CoreReply | Promise<CoreReply>) {
  const server = createServer(async (request, response) => {
    const [path, query] = request.url!.split('?');
    const [, , id, part, token] = path.split('/').map(decodeURIComponent);
    const verb = { PUT: 'start', DELETE: 'stop' }[request.method!] ?? part ?? (id ? 'observe' : 'list');
    const cursor = new URLSearchParams(query).get('cursor') ?? undefined;
    const job = verb === 'start' ? await json(request).catch(() => null) : undefined;
    // The sender was killed halfway through the request.
    if (job === null) return response.destroy();
    const resync = request.headers['dogwatch-read'] === 'resync';
    const { status, body, headers } = await answer({ verb, id, token, resync, cursor, body: job });
    if (status === 0) return response.destroy();
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

/** Has the cluster carry out the call, and gives the protocol's reply. */
export function obey(cluster: ScriptedCluster & { kubeconfig?: string }, call: CoreCall): CoreReply {
  const body = call.verb === 'kubeconfig' ? (cluster.kubeconfig ?? null) : cluster.obey(call);
  if (body === undefined) return { status: 204 };
  if (body === null) return { status: 404 };
  if (typeof body === 'object' && 'absent' in body) return { status: 404, body: { failure: body.failure } };
  return { status: 200, body };
}

type ServedCluster = ScriptedCluster & {
  kubeconfig?: string;
  /** What the list says besides the facts. With null, the list leaves the cluster out. */
  listed?: { name?: string; tenant?: string } | null;
  /** Sees each call first. It answers in the core's place, or returns nothing to let the call through. */
  intercept?: (call: CoreCall, obey: () => CoreReply) => CoreReply | undefined | Promise<CoreReply | undefined>;
};

/** A core whose clusters a test finds by name. A name that is used again keeps its script and its log. */
export async function startScriptedCore() {
  const clusters = new Map<string, ServedCluster>();
  /** Only a start carries the name behind an id. Until then, calls are filed under the id. */
  const names = new Map<string, string>();

  /** The cluster of this name, which need not exist yet. */
  function cluster(name: string, script: Partial<ServedCluster> = {}): ServedCluster {
    if (!clusters.has(name)) clusters.set(name, new ScriptedCluster());
    return Object.assign(clusters.get(name)!, script);
  }

  /** A cluster that is at the core without Dogwatch's doing. Tests find it by its id. */
  function existing(id: string, facts: Facts, listed: ServedCluster['listed'] = {}): ServedCluster {
    names.set(id, id);
    return cluster(id, { facts, listed, reports: NEW_FACTS });
  }

  const lists = {
    calls: [] as CoreCall[],
    pageSize: 100,
    createdToo: true,
    intercept: undefined as ((call: CoreCall) => CoreReply | undefined | Promise<CoreReply | undefined>) | undefined,
  };

  function pageAt(first: number) {
    const all = [...names].flatMap(([id, name]) => {
      const { facts, listed } = cluster(name);
      return facts && listed ? [{ id, name, ...listed, ...facts }] : [];
    });
    const end = first + lists.pageSize;
    return { items: all.slice(first, end), nextCursor: end < all.length ? String(end) : null };
  }

  const server = await serveProtocol(async (call) => {
    const { verb, id, body } = call;
    if (verb === 'list') {
      lists.calls.push(call);
      return (await lists.intercept?.(call)) ?? { status: 200, body: pageAt(Number(call.cursor ?? 0)) };
    }
    if (verb === 'start' && !names.has(id)) {
      names.set(id, body.name);
      if (lists.createdToo) cluster(body.name).listed ??= { tenant: body.tenant };
      for (const early of cluster(id).calls) cluster(body.name).obey(early);
    }
    const found = cluster(names.get(id) ?? id);
    found.calls.push(call);
    return (await found.intercept?.(call, () => obey(found, call))) ?? obey(found, call);
  });
  return { ...server, cluster, existing, lists };
}

export type ScriptedCore = Awaited<ReturnType<typeof startScriptedCore>>;
