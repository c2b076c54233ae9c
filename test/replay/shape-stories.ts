// The stories of record.ts that concern changes of groups, and what runs beside an upgrade.
import { expect } from 'vitest';
import { clusterWorkflowId, DEFAULT_TENANT } from '../../src/workflows/definitions/names.js';
import { accepted, eventually } from '../support/api.js';
import { closed, type Story } from './group-stories.js';

const fleetFacts = (version: string, desiredVersion: string, ready = 3, desired = 3) => ({
  ready: true,
  version,
  desiredVersion,
  link: 'https://provisioner.example/jobs/77',
  groups: {
    default: { ready, total: desired, desired, upToDate: version === desiredVersion ? desired : 1, autoscaled: true },
  },
});

export const SHAPE_STORIES: Record<string, Story> = {
  async 'groups-come-and-go'(s, name) {
    await s.api.provision({ name, groups: [{ name: 'web', workers: 2, parameters: { size: 'small' } }] });
    const orders = {
      added: () => s.api.setGroup(name, 'gpu', { workers: 1, parameters: { size: 'large' } }),
      changed: () => s.api.setGroup(name, 'gpu', { max: 4 }),
      removed: () => s.api.removeGroup(name, 'gpu'),
    };
    for (const [moment, send] of Object.entries(orders)) {
      await s.keep(`${name}: ${moment}`, accepted(await send()).workflowId, closed);
    }
    const cluster = s.core.cluster(name);
    cluster.hangs = true;
    const change = accepted(await s.api.setGroup(name, 'web', { parameters: { size: 'large' }, workers: 3 }));
    await eventually(() => expect(cluster.begun.at(-1)?.token).toContain(change.id));
    cluster.fail();
    await s.api.until(change, 'failed');
    const canceled = accepted(await s.api.setGroup(name, 'never', { workers: 1 }));
    accepted(await s.api.cancel(canceled));
    await s.keep(`${name}: an addition, canceled`, canceled.workflowId, closed);
    cluster.hangs = false;
    accepted(await s.api.retry(change));
    await s.keep(`${name}: restarted`, change.workflowId, closed);
    await s.keep(`${name}: cluster`, clusterWorkflowId(DEFAULT_TENANT, name));
  },

  async 'addition-superseded'(s, name) {
    await s.api.provision({ name, workers: 2 });
    let offered = false;
    s.core.cluster(name).intercept = ({ body }) => (body?.change ? ((offered = true), { status: 502 }) : undefined);
    accepted(await s.api.setGroup(name, 'never', { workers: 1 }));
    await eventually(() => expect(offered).toBe(true));
    await s.api.until(
      accepted(await s.api.scale(name, { group: 'default', workers: 3, supersede: true })),
      'succeeded',
    );
    await s.api.untilCluster(name, { groups: [{ name: 'default' }] });
    await s.keep(`${name}: cluster`, clusterWorkflowId(DEFAULT_TENANT, name));
  },

  async 'upgraded-from-both-sides'(s, name) {
    const cluster = s.core.existing(name, fleetFacts('v1.33.0', 'v1.34.0'));
    const { operation: external } = await s.api.untilCluster(name, { operation: { kind: 'upgrade' } });
    cluster.facts = fleetFacts('v1.34.0', 'v1.34.0');
    await s.keep(`${name}: started elsewhere`, external.workflowId, closed);
    cluster.facts = fleetFacts('v1.34.0', 'v1.34.0', 3, 5);
    const { operation: scale } = await s.api.untilCluster(name, { operation: { kind: 'scale', status: 'error' } });
    cluster.hangs = true;
    const ordered = accepted(await s.api.upgrade(name, { version: 'v1.35.0' }));
    await eventually(() => expect(cluster.begun).toHaveLength(1));
    cluster.facts = fleetFacts('v1.35.0', 'v1.35.0', 5, 5);
    await s.keep(`${name}: ordered`, ordered.workflowId, closed);
    // The Temporal worker, which opened the autoscale, has autoResync.
    await s.keep(`${name}: the autoscale beside it`, scale.workflowId, closed);
    await s.keep(`${name}: cluster`, clusterWorkflowId(DEFAULT_TENANT, name));
  },
};
