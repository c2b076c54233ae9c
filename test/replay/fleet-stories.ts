// The stories of record.ts that concern adoption, and operations that follow the core.
import { expect } from 'vitest';
import { ownershipOf } from '../../src/service/submissions.js';
import { clusterWorkflowId, DEFAULT_TENANT } from '../../src/workflows/definitions/names.js';
import { accepted } from '../support/api.js';
import { closed, type Story } from './group-stories.js';
import type { Recorder } from './recorder.js';

const sized = (ready: number, desired: number) => ({ default: { ready, total: desired, desired, autoscaled: true } });

function discovered(s: Recorder, name: string, facts: object) {
  return {
    cluster: s.core.existing(name, { ready: true, groups: sized(3, 3), ...facts }),
    opened: async (operation: object) => (await s.api.untilCluster(name, { operation })).operation,
    keepCluster: (moment: string) => s.keep(`${name}: cluster, ${moment}`, clusterWorkflowId(DEFAULT_TENANT, name)),
  };
}

export const FLEET_STORIES: Record<string, Story> = {
  async 'built-elsewhere'(s, name) {
    const { cluster, opened, keepCluster } = discovered(s, name, { ready: false, createdAt: '2020-01-01T00:00:00Z' });
    const provision = await opened({ kind: 'provision', status: 'error' });
    accepted(await s.api.retry(provision));
    await s.api.until(provision, { attempt: 2 });
    cluster.facts = { ready: false, groups: {}, deleting: true };
    const deletion = await opened({ kind: 'delete' });
    await s.keep(`${name}: provision, replaced by a delete`, provision.workflowId, closed);
    cluster.facts = null;
    await s.keep(`${name}: delete`, deletion.workflowId, closed);
    await s.keep(`${name}: ownership, released`, ownershipOf('fleet', name), closed);
    await keepCluster('deleted');
  },

  async 'autoscaled-elsewhere'(s, name) {
    const { cluster, opened, keepCluster } = discovered(s, name, {});
    await s.api.untilCluster(name, { status: 'running' });
    cluster.facts = { ready: true, groups: sized(3, 6) };
    const scale = await opened({ status: 'error' });
    cluster.facts = { ready: true, groups: sized(4, 4) };
    await s.keep(`${name}: abandoned`, scale.workflowId, closed);
    cluster.facts = { ready: true, groups: sized(4, 5) };
    const next = await opened({ target: { default: 5 } });
    expect((await s.api.forget(name)).status).toBe(204);
    await s.keep(`${name}: forgotten`, next.workflowId, closed);
    await s.keep(`${name}: ownership, forgotten`, ownershipOf('fleet', name));
    await keepCluster('forgotten');
  },

  async 'created-under-discovery'(s, name) {
    await s.api.provision({ name, workers: 2, core: 'fleet' });
    s.core.cluster(name, { hangs: true });
    const scale = accepted(await s.api.scale(name, { workers: 4 }));
    accepted(await s.api.cancel(scale));
    await s.keep(`${name}: canceled`, scale.workflowId, closed);
    await s.api.refresh(name);
    await s.keep(`${name}: cluster`, clusterWorkflowId(DEFAULT_TENANT, name));
  },
};
