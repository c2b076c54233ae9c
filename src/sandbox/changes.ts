// Changes a cluster behind Dogwatch's back, as a person, an autoscaler or an outage would.
import { Router } from 'express';
import { z } from 'zod';
import { groupIn, sizeOf } from '../rule/facts.js';
import { DNS_LABEL, LIMITS } from '../rule/limits.js';
import { factsOf } from './facts.js';
import { actualMachines } from './machines.js';
import { HttpError, validate } from './requests.js';
import { changed, exists } from './simulation.js';
import type { Change, Machines } from './state.js';
import type { Store } from './store.js';

const count = z.string().regex(/^\d+$/, 'must be a whole number').transform(Number).pipe(z.int().max(LIMITS.workers));
const clusterQuery = z.strictObject({ tenant: z.string().optional() });
const groupQuery = clusterQuery.extend({ group: z.string().regex(DNS_LABEL).optional() });
const resizeQuery = groupQuery.extend({ workers: count });
const breakQuery = groupQuery.extend({ nodes: count.optional() });

const CHANGES: Record<string, (machines: Machines, query: unknown) => Change> = {
  resize(machines, query) {
    const { group, workers } = validate(resizeQuery, query, 'invalid-request');
    return { groups: { [chooseGroup(machines, group)]: { ready: workers, total: workers } } };
  },

  break(machines, query) {
    const { group, nodes } = validate(breakQuery, query, 'invalid-request');
    if (group === undefined && nodes === undefined) return { ready: false };
    const name = chooseGroup(machines, group);
    const { ready, total } = groupIn(machines, name);
    return { groups: { [name]: { ready: Math.max(0, ready - (nodes ?? ready)), total } } };
  },

  mend({ groups }, query) {
    validate(clusterQuery, query, 'invalid-request');
    const sizes = Object.entries(groups).map(([name, group]) => [name, sizeOf(group)] as const);
    return {
      ready: true,
      groups: Object.fromEntries(sizes.map(([name, size]) => [name, { ready: size, total: size }])),
    };
  },

  delete(_machines, query) {
    validate(clusterQuery, query, 'invalid-request');
    return { cluster: null };
  },
};

export function changeRoutes(store: Store): Router {
  const router = Router();
  for (const [verb, changeOf] of Object.entries(CHANGES)) {
    router.post(`/clusters/:cluster/${verb}`, async ({ params, query }, response) => {
      const { tenant } = validate(clusterQuery.loose(), query, 'invalid-request');
      const state = await store.update(await findCluster(store, params.cluster, tenant), (before) => {
        const machines = actualMachines(before, Date.now());
        if (!machines) throw noSuchCluster();
        return changed(before, changeOf(machines, query));
      });
      const facts = factsOf(state, Date.now());
      if (facts) response.json(facts);
      else response.status(204).end();
    });
  }
  return router;
}

/** The id of the existing cluster that has this name or id. */
async function findCluster(store: Store, nameOrId: string, tenant?: string): Promise<string> {
  const found = [];
  for (const id of await store.ids()) {
    const state = await store.read(id);
    const [first] = state.attempts;
    if (!first || ![id, first.name].includes(nameOrId) || (tenant && tenant !== first.tenant)) continue;
    if (exists(state, Date.now())) found.push(id);
  }
  const [id, another] = found;
  if (!id) throw noSuchCluster();
  if (another) {
    const message = `Several clusters have this name. Add ?tenant=, or use one of the ids ${found.join(', ')}.`;
    throw new HttpError(409, 'ambiguous-name', message);
  }
  return id;
}

/** A cluster's only group need not be named. */
function chooseGroup({ groups }: Machines, name: string | undefined): string {
  const names = Object.keys(groups);
  const chosen = name ?? (names.length === 1 ? names[0] : undefined);
  if (chosen !== undefined && names.includes(chosen)) return chosen;
  throw new HttpError(400, 'invalid-request', `group: must be one of ${names.join(', ')}`);
}

function noSuchCluster(): HttpError {
  return new HttpError(404, 'not-found', 'The sandbox has no such cluster. GET /clusters lists the clusters.');
}
