// Changes a cluster behind Dogwatch's back, as a person, an autoscaler or an outage would.
import { randomUUID } from 'node:crypto';
import { Router } from 'express';
import { groupIn, sizeOf } from '../rule/facts.js';
import { isLater } from '../rule/version.js';
import { breakQuery, clusterQuery, createQuery, deleteQuery, resizeQuery, upgradeQuery } from './change-queries.js';
import { factsOf } from './facts.js';
import { actualMachines, seemsAtWork } from './machines.js';
import { HttpError, validate } from './requests.js';
import { changed, exists, started } from './simulation.js';
import { type Change, identityOf, type Machines, type State, type Work } from './state.js';
import type { Store } from './store.js';

/** A change with a fate takes time, as an attempt does. */
type GradualChange = Pick<Work, 'kind' | 'groups' | 'fate' | 'version' | 'bounds'> & { age?: number };

const CHANGES: Record<string, (machines: Machines, query: unknown, state: State) => Change | GradualChange> = {
  resize(machines, query) {
    const { group, workers, fate, age } = validate(resizeQuery, query, 'invalid-request');
    const name = chooseGroup(machines, group);
    if (fate) return { kind: 'scale', groups: { [name]: workers }, fate, age };
    return { groups: { [name]: { ready: workers, total: workers } } };
  },

  break(machines, query) {
    const { group, nodes } = validate(breakQuery, query, 'invalid-request');
    if (group === undefined && nodes === undefined) return { ready: false };
    const name = chooseGroup(machines, group);
    const { ready, total } = groupIn(machines, name);
    return { groups: { [name]: { ready: Math.max(0, ready - (nodes ?? ready)), total } } };
  },

  upgrade(machines, query) {
    const { version, fate, age } = validate(upgradeQuery, query, 'invalid-request');
    if (isLater(machines.version, version)) {
      throw new HttpError(400, 'invalid-request', `version: must not be lower than ${machines.version}`);
    }
    return { kind: 'upgrade', groups: {}, version, fate, age };
  },

  mend({ groups }, query, { attempts }) {
    validate(clusterQuery, query, 'invalid-request');
    const sizes = Object.entries(groups).map(([name, group]) => [name, sizeOf(group)] as const);
    return {
      ready: true,
      upToDate: true,
      remove: attempts.flatMap((attempt) => (seemsAtWork(attempt, Date.now()) && attempt.remove) || []),
      groups: Object.fromEntries(sizes.map(([name, size]) => [name, { ready: size, total: size }])),
    };
  },

  delete(_machines, query) {
    const { fate, age } = validate(deleteQuery, query, 'invalid-request');
    return fate ? { kind: 'delete', groups: {}, fate, age } : { cluster: null };
  },
};

export function changeRoutes(store: Store, speed: number): Router {
  const router = Router();

  function begun(state: State, { age, ...work }: GradualChange & Pick<Work, 'tenant' | 'name'>): State {
    const now = Date.now();
    if (['scale', 'upgrade'].includes(work.kind) && factsOf(state, now)?.deleting) {
      throw new HttpError(409, 'deleting', 'The cluster is being deleted.');
    }
    return started(state, { ...work, token: `external-${randomUUID()}`, external: true }, speed, now, age);
  }

  router.post('/clusters/:name/create', async ({ params: { name }, query }, response) => {
    const { id = randomUUID(), ...work } = validate(createQuery, query, 'invalid-request');
    const state = await store.update(id, (before) => {
      if (exists(before, Date.now())) throw new HttpError(409, 'id-taken', 'The sandbox has a cluster with this id.');
      return begun(before, { ...work, kind: 'provision', name });
    });
    response.status(201).json({ id, ...identityOf(state), ...factsOf(state, Date.now()) });
  });

  for (const [verb, changeOf] of Object.entries(CHANGES)) {
    router.post(`/clusters/:cluster/${verb}`, async ({ params, query }, response) => {
      const { tenant } = validate(clusterQuery.loose(), query, 'invalid-request');
      const state = await store.update(await findCluster(store, params.cluster, tenant), (before) => {
        const machines = actualMachines(before, Date.now());
        const identity = identityOf(before);
        if (!machines || !identity) throw noSuchCluster();
        const change = changeOf(machines, query, before);
        return 'fate' in change ? begun(before, { ...change, ...identity }) : changed(before, change);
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
    const identity = identityOf(state);
    if (!identity || ![id, identity.name].includes(nameOrId) || (tenant && tenant !== identity.tenant)) continue;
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
