// Reads the restored database and the cores, and changes neither.
import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import type { CallCore } from '../../activities/core-calls.js';
import { readCluster } from '../../activities/read.js';
import { withTimeout } from '../../concurrency/timeout.js';
import type { Config } from '../../config/config.js';
import type { Cores, Listing, ListItem } from '../../cores/core.js';
import { nameAll } from '../../discovery/names.js';
import { messageOf } from '../../process/start-error.js';
import { idAtCore } from '../../rule/cluster.js';
import { DNS_LABEL } from '../../rule/limits.js';
import { ownershipOf } from '../../service/submissions.js';
import { CORE_CALL_TIMEOUT_MS } from '../../workflows/definitions/activities.js';
import { compare, type Finding, lastReading, unread } from './compare.js';
import { describe, MAX_CONCURRENT_CALLS, type Subject, survey, workflowIdOf } from './survey.js';

/** The shape of the ids that Dogwatch gives the clusters that it creates. */
const OWN_ID = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$/;

export interface Context {
  client: Client;
  cores: Cores;
  config: Config;
  signal: AbortSignal;
}

/** A listed cluster that has no record. */
export interface Stray {
  core: string;
  tenant: string;
  name: string;
  item: ListItem;
}

export interface Plan {
  findings: Finding[];
  vacant: string[];
  strays: Stray[];
  /** By core name, for the cores with `list`. Text says why the list failed. */
  listings: Map<string, Listing | string>;
}

/** On a core without `discover`, a cluster that was created before `since` is left alone. */
export async function plan(context: Context, since = -Infinity): Promise<Plan> {
  const { client, cores, config, signal } = context;
  const limit = pLimit(MAX_CONCURRENT_CALLS);
  const listings: Plan['listings'] = new Map();
  for (const [name, core] of cores) if (core.list) listings.set(name, await core.list({ signal }).catch(messageOf));
  const listed = [...listings].flatMap(([core, listing]) =>
    nameAll(typeof listing === 'string' ? [] : listing.items, core, config).flatMap(({ tenant, name, item }) =>
      tenant ? { core, tenant, name, item } : [],
    ),
  );
  const { subjects, vacant } = await survey(client, listed.map(workflowIdOf));

  // Two cores of one config may reach the same provisioner, and no two clusters share an id that Dogwatch gave.
  const keyOf = (core: string, id: string): string => (OWN_ID.test(id) ? id : `${core}/${id}`);
  const known = new Set(subjects.map(({ address }) => keyOf(address.core, idAtCore(address))));
  const strays: Stray[] = [];
  for (const stray of listed) {
    const { core, item } = stray;
    const wanted = config.cores[core]?.discover || (isOwn(item) && !createdBefore(item, since));
    if (!wanted || known.has(keyOf(core, item.id))) continue;
    known.add(keyOf(core, item.id));
    const ownership = await describe(client, ownershipOf(core, item.id));
    if (!(ownership?.open && ownership.memo.owner?.forgotten)) strays.push(stray);
  }

  const reused = new Set(strays.filter(({ item }) => isOwn(item)).map(workflowIdOf));
  const findings = subjects.map((subject) =>
    limit(examine, context, subject, reused.has(workflowIdOf(subject.address))),
  );
  return { findings: await Promise.all(findings), vacant, strays, listings };
}

/** A core lists a cluster that Dogwatch created under the id, the tenant and the name of its job. */
function isOwn({ id, tenant = '', name }: ListItem): boolean {
  return OWN_ID.test(id) && DNS_LABEL.test(tenant) && DNS_LABEL.test(name);
}

/** False if the core does not say. */
function createdBefore({ facts: { createdAt } }: ListItem, time: number): boolean {
  return createdAt !== undefined && Date.parse(createdAt) < time;
}

async function examine({ cores, signal }: Context, subject: Subject, replaced: boolean): Promise<Finding> {
  signal.throwIfAborted();
  const callCore: CallCore = (cluster, _call, work) => {
    const core = cores.get(cluster.core);
    if (!core) throw new Error(`The config has no core named "${cluster.core}".`);
    return withTimeout({ timeoutMs: CORE_CALL_TIMEOUT_MS, signal }, (own) => work(core, own));
  };
  return readCluster(callCore, subject.address, { known: lastReading(subject), resync: true }).then(
    (read) => compare(subject, read, replaced),
    (error: unknown) => unread(subject, messageOf(error)),
  );
}
