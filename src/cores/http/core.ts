import { randomUUID } from 'node:crypto';
import { secretIn } from '../../config/fields/secrets.js';
import { type Answer, factsIn, type Feature } from '../../rule/facts.js';
import {
  type Call,
  type ClusterRef,
  type Core,
  type CoreContext,
  type Listing,
  type LoggedAttempt,
  type ObserveCall,
  UnprovenAbsence,
} from '../core.js';
import { blankCredentials } from '../credential-shapes.js';
import { isAddressable, listingOf, type ListPage, listPageFrom, MAX_LIST_PAGE_MIB, readAllPages } from '../listing.js';
import { plainText } from '../log-text.js';
import { redactAnswer, redactListing } from '../redaction.js';
import { type Endpoint, httpClient, type Reply } from './client.js';
import type { HttpConfig } from './config.js';
import { answerFrom, errorFrom, isPage, isSuccess, listBodyFrom, startErrorFrom } from './replies.js';

const NO_KUBECONFIG_STATUSES = [404, 405, 501];

export function openHttpCore({ url, tokenEnv, timeout, features }: HttpConfig, { name }: CoreContext): Core {
  const { origin, pathname } = new URL(url);
  return {
    ...httpCore({ url, timeout, token: tokenEnv && secretIn(`cores.${name}.tokenEnv`, tokenEnv) }, features ?? []),
    place: () => origin + pathname.replace(/\/+$/, ''),
  };
}

/** A core that speaks the protocol of docs/cores/http.md. */
export function httpCore(endpoint: Endpoint, features: readonly Feature[] = []): Core {
  const send = httpClient(endpoint);
  const sendList = httpClient(endpoint, MAX_LIST_PAGE_MIB);
  const sendLogs = httpClient(endpoint, Infinity);
  const lists = features.includes('list');
  // A core, or a proxy in front of it, may quote the request's headers in its response.
  const redactToken = (text: string): string => (endpoint.token ? text.replaceAll(endpoint.token, '[token]') : text);
  // An error's text is truncated here, and the registry would not recognize half of a credential.
  const redact = (text: string): string => blankCredentials(redactToken(text));

  async function observe(cluster: ClusterRef, { resync, signal }: ObserveCall): Promise<Answer> {
    const headers = { accept: 'application/json', ...(resync ? { 'Dogwatch-Read': 'resync' } : {}) };
    const reply = await send({ method: 'GET', path: pathOf(cluster), headers, signal });
    return redactAnswer(answerFrom(reply, redact), redactToken);
  }

  /** Returns false for a 404 page, which may be the core's own or a gateway's. */
  async function sendStop(cluster: ClusterRef, token: string, signal: AbortSignal): Promise<boolean> {
    const reply = await send({ method: 'DELETE', path: pathOf(cluster, 'attempts', token), signal });
    if (!isSuccess(reply) && reply.status !== 404) throw errorFrom(reply, redact);
    return !isPage(reply);
  }

  async function readListPage({ signal }: Call, cursor?: string): Promise<ListPage> {
    const headers = { accept: 'application/json', 'Dogwatch-Read': 'list' };
    const query = cursor === undefined ? undefined : { cursor };
    return listPageFrom(
      listBodyFrom(await sendList({ method: 'GET', path: ['clusters'], query, headers, signal }), redact),
    );
  }

  async function list(call: Call): Promise<Listing> {
    return redactListing(await readAllPages((cursor) => readListPage(call, cursor)), redactToken);
  }

  /** Reads only the first page, because a check has a few seconds and a whole list may take longer. */
  async function checkList(call: Call): Promise<string> {
    const page = await readListPage(call);
    const { items, problems } = listingOf([page]);
    const count = `${items.length === 1 ? '1 cluster' : `${items.length} clusters`}${page.nextCursor ? ' on its first page' : ''}`;
    return redactToken([`${endpoint.url} lists ${count}`, ...problems.slice(0, 1)].join('. '));
  }

  /** The text of a reply, or null if its status is one of those that say that the core has none. */
  async function textOf(reply: Reply, none: number[], cluster: ClusterRef, { signal }: Call): Promise<string | null> {
    if (isSuccess(reply)) return reply.text || null;
    if (!none.includes(reply.status)) throw errorFrom(reply, redact);
    // A web framework answers a route that it lacks with a page. As for a stop, a read shows who is answering.
    if (isPage(reply)) await observe(cluster, { resync: false, signal });
    return null;
  }

  async function logs(cluster: ClusterRef, { token }: LoggedAttempt, { signal }: Call): Promise<string | null> {
    const path = pathOf(cluster, 'attempts', token, 'logs');
    const reply = await sendLogs({ method: 'GET', path, headers: { accept: 'text/plain' }, signal });
    const output = await textOf(reply, [404], cluster, { signal });
    return output && redactToken(plainText(output));
  }

  return {
    observe,
    ...(lists && { list }),
    ...(features.includes('logs') && { logs }),
    identify: (id) => Promise.resolve(isAddressable(id) ? id : null),

    async start(job, { signal }) {
      const { cluster, token, attempt, kind, version, parameters, groups, spec, change, remove, autoscaled, adopted } =
        job;
      const { tenant, name } = cluster;
      const json = {
        kind,
        attempt,
        tenant,
        name,
        version,
        parameters,
        groups,
        spec,
        change,
        remove,
        autoscaled,
        adopted,
      };
      const reply = await send({ method: 'PUT', path: pathOf(cluster, 'attempts', token), json, signal });
      if (!isSuccess(reply)) throw startErrorFrom(reply, redact);
    },

    async stop(cluster, token, { signal }) {
      if (await sendStop(cluster, token, signal)) return;
      // The page counts only if the core itself answers a read. This throws if it does not.
      const answer = await observe(cluster, { resync: false, signal });
      // A gateway may have recovered between the two calls, and then the core has not seen the stop yet.
      if (await sendStop(cluster, token, signal)) return;
      if (factsIn(answer)?.running?.includes(token)) {
        throw new Error('The stop was answered with a 404 page, but the core reports that the attempt still runs.');
      }
    },

    async kubeconfig(cluster, { signal }) {
      const reply = await send({ method: 'GET', path: pathOf(cluster, 'kubeconfig'), signal });
      return textOf(reply, NO_KUBECONFIG_STATUSES, cluster, { signal });
    },

    async check({ signal }) {
      const reply = await send({ method: 'GET', path: ['clusters', `check-${randomUUID()}`], signal });
      if (reply.status === 404) {
        const listed = lists ? await checkList({ signal }) : undefined;
        if (isPage(reply)) throw new UnprovenAbsence(errorFrom(reply, redact).message);
        return (
          listed ??
          `${endpoint.url} answers 404 for an unknown cluster, as a wrong path would too. --conformance proves the path`
        );
      }
      const hint = [401, 403].includes(reply.status)
        ? 'Set tokenEnv to the name of a variable that holds the token for this core.'
        : 'The core must answer 404 for an unknown cluster: check the url.';
      throw new Error(`${errorFrom(reply, redact).message} ${hint}`);
    },
  };
}

function pathOf({ id }: ClusterRef, ...below: string[]): string[] {
  if (!isAddressable(id)) throw new Error(`The id ${JSON.stringify(id)} cannot be a segment of a URL's path.`);
  return ['clusters', id, ...below];
}
