// Most other tests stand on the scripted core, so what it reports is pinned here.
import { expect, test } from 'vitest';
import { NEW_FACTS, ScriptedCluster } from '../support/scripted-cluster.js';
import { obey } from '../support/scripted-core.js';

const start = (cluster: ScriptedCluster, token: string, kind: string, groups: object) =>
  cluster.obey({ verb: 'start', id: 'c1', token, body: { kind, groups } });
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
