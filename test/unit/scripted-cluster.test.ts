// Most other tests stand on the scripted core, so what it reports is pinned here.
import { expect, test } from 'vitest';
import { ALL_FACTS, NEW_FACTS, ScriptedCluster } from '../support/scripted-cluster.js';
import { obey } from '../support/scripted-core.js';

const start = (cluster: ScriptedCluster, token: string, kind: string, groups: object, fields = {}) =>
  cluster.obey({ verb: 'start', id: 'c1', token, body: { kind, groups, ...fields } });
const read = (cluster: ScriptedCluster) => obey(cluster, { verb: 'observe', id: 'c1' });

function scalingBoth(script: Partial<ScriptedCluster> = { reports: NEW_FACTS }) {
  const cluster = new ScriptedCluster(script);
  start(cluster, 'p', 'provision', { web: 2, gpu: 3 });
  cluster.hangs = true;
  start(cluster, 'g', 'scale', { gpu: 6 });
  start(cluster, 'w', 'scale', { web: 1 });
  return cluster;
}

test('by default, only the facts of 0.1 are given', () => {
  const cluster = scalingBoth({});
  cluster.fail('quota', 'No room.');
  expect(cluster.facts).toEqual({
    ready: true,
    groups: { web: { ready: 2, total: 2 }, gpu: { ready: 3, total: 6 } },
    failure: { token: 'w', code: 'quota', message: 'No room.' },
  });
});

test('attempts on different groups end one at a time', () => {
  const cluster = scalingBoth();
  expect(cluster.facts).toMatchObject({ running: ['g', 'w'], groups: { web: { total: 2, desired: 1 } } });
  cluster.fail('quota', 'No room.', cluster.tokenOn('gpu'));
  cluster.finish({ token: 'w' });
  expect(cluster.facts).toMatchObject({
    groups: { web: { ready: 1, total: 1 }, gpu: { ready: 3, total: 6 } },
    running: [],
    failures: [{ token: 'g' }],
  });
});

test('only the listed groups hang, and a lingering attempt runs until it is stopped', () => {
  const cluster = scalingBoth();
  Object.assign(cluster, { hangs: ['gpu'], lingers: true });
  cluster.obey({ verb: 'stop', id: 'c1', token: 'w' });
  start(cluster, 'w2', 'scale', { web: 4 });
  expect(cluster.facts).toMatchObject({ groups: { web: { ready: 4 }, gpu: { ready: 3 } }, running: ['g', 'w2'] });
  cluster.obey({ verb: 'stop', id: 'c1', token: 'w2' });
  expect(cluster.facts).toMatchObject({ groups: { web: { ready: 4 } }, running: ['g'] });
});

test('a change made at the core lasts until an attempt on its group finishes', () => {
  const cluster = scalingBoth();
  cluster.resize('gpu', 12);
  cluster.breakNodes('gpu', 2);
  cluster.finish({ token: 'w' });
  expect(cluster.facts.groups.gpu).toEqual({ ready: 10, total: 12, desired: 12 });
  cluster.finish({ token: 'g' });
  expect(cluster.facts.groups.gpu).toEqual({ ready: 6, total: 6, desired: 6 });
});

test('a running delete is reported', () => {
  const cluster = scalingBoth();
  start(cluster, 'd', 'delete', {});
  expect(cluster.facts.deleting).toBe(true);
  cluster.finish();
  expect(read(cluster)).toEqual({ status: 404 });
});

test('a provision that was rolled back is a 404 with its failure, until the next start', () => {
  const cluster = new ScriptedCluster({ hangs: true });
  start(cluster, 'p', 'provision', { web: 2 });
  cluster.rollBack('quota', 'No room.');
  expect(read(cluster)).toEqual({ status: 404, body: { failure: { token: 'p', code: 'quota', message: 'No room.' } } });
  start(cluster, 'p2', 'provision', { web: 2 });
  expect(read(cluster)).toEqual({ status: 200, body: { ready: false, groups: { web: { ready: 0, total: 2 } } } });
});

function provisioned(script: Partial<ScriptedCluster>) {
  const cluster = new ScriptedCluster({ reports: ALL_FACTS });
  const spec = { groups: { web: { workers: 2, min: 0, max: 5, parameters: { machine: 's' } } } };
  start(cluster, 'p', 'provision', { web: 2 }, { version: 'v1.34.3', spec });
  return Object.assign(cluster, script);
}

test('versions, settings and upToDate are given only if they are asked for', () => {
  const cluster = provisioned({ reports: NEW_FACTS });
  expect(cluster.facts).toEqual({
    ...{ ready: true, running: [], failures: [], deleting: false },
    groups: { web: { ready: 2, total: 2, desired: 2 } },
  });
  cluster.reports = ['version', 'upToDate', 'settings'];
  expect(cluster.facts).toEqual({
    ...{ ready: true, version: 'v1.34.3', desiredVersion: 'v1.34.3', controlPlane: { total: 3, upToDate: 3 } },
    groups: { web: { ready: 2, total: 2, upToDate: 2, min: 0, max: 5, parameters: { machine: 's' } } },
  });
});

test.for([true, ['web'], ['upgrade']])('with hangs %j, an upgrade advances, fails and finishes when told', (hangs) => {
  const cluster = provisioned({ hangs });
  start(cluster, 'u', 'upgrade', {}, { version: 'v1.35.0' });
  expect(cluster.facts).toMatchObject({ version: 'v1.34.3', desiredVersion: 'v1.35.0', controlPlane: { upToDate: 0 } });
  cluster.advance(4 / 5);
  expect(cluster.facts.groups.web).toMatchObject({ ready: 2, total: 3, desired: 2, upToDate: 2 });
  cluster.fail();
  expect(cluster.facts).toMatchObject({ failure: { token: 'u' }, groups: { web: { total: 2, upToDate: 1 } } });
  start(cluster, 'u2', 'upgrade', {}, { version: 'v1.35.0' });
  cluster.resize('web', 4);
  cluster.finish();
  expect(cluster.facts).toMatchObject({ version: 'v1.35.0', failures: [], groups: { web: { ready: 4, upToDate: 4 } } });
});

test('an upgrade that someone else began has no token in the facts', () => {
  const cluster = provisioned({});
  const token = cluster.upgradeAtCore('v1.35.0');
  expect(cluster.facts).toMatchObject({ version: 'v1.34.3', desiredVersion: 'v1.35.0', running: [] });
  cluster.finish({ token });
  expect(cluster.facts.version).toBe('v1.35.0');
});

test('a change of max and a removal hang until they are finished', () => {
  const cluster = provisioned({ hangs: ['web'] });
  start(cluster, 'c', 'scale', { web: 2 }, { change: { web: { min: 0, max: 9, autoscaled: false } } });
  expect(cluster.facts.groups.web.max).toBe(5);
  cluster.finish();
  start(cluster, 'r', 'scale', { web: 0 }, { remove: ['web'] });
  expect(cluster.facts.groups.web).toMatchObject({ total: 2, desired: 0, max: 9, parameters: { machine: 's' } });
  cluster.finish();
  expect(cluster.facts.groups).toEqual({});
});

test('settings that the test has set follow a change', () => {
  const cluster = new ScriptedCluster();
  cluster.facts = { ready: true, groups: { web: { ready: 2, total: 2, max: 5 } } };
  start(cluster, 'c', 'scale', { web: 2 }, { change: { web: { min: 0, max: 9, autoscaled: false } } });
  expect(cluster.facts.groups.web).toEqual({ ready: 2, total: 2, max: 9 });
});
