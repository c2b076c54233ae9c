import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { judge } from '../../src/rule/judge.js';
import { MINUTE } from '../../src/rule/time.js';
import { attemptsOf, factsOf } from '../../src/sandbox/facts.js';
import { changed, resynced, started, stopped } from '../../src/sandbox/simulation.js';
import { EMPTY_STATE, type State } from '../../src/sandbox/state.js';

const DAY = 24 * 60 * MINUTE;
const work = (kind, fate, groups, token = 't') => ({ token, kind, fate, groups, tenant: 'acme', name: 'shop' });
const running = (size) => started(EMPTY_STATE, work('provision', 'ok', { a: size }, 'first'), 1, -DAY);

describe.each([
  { kind: 'provision', before: EMPTY_STATE, target: { a: 3 }, ok: 2, slow: 30 },
  { kind: 'scale', before: running(3), target: { a: 13 }, ok: 1, slow: 42.5 },
  { kind: 'scale', before: running(3), target: { a: 2 }, ok: 1, slow: 20 },
  { kind: 'delete', before: running(3), target: {}, ok: 0.5, slow: 20 },
] as const)('a simulated $kind to $target', ({ kind, before, target, ok, slow }) => {
  const begun = (fate, speed = 1) => started(before, work(kind, fate, target), speed, 0);
  const verdict = (state, now) => judge(factsOf(state, now), { kind, target, token: 't' }, false).verdict;

  it.each([
    ['ok', ok, 'matches'],
    ['slow', slow, 'matches'],
    ['fail', 1, 'failed'],
  ])('that is %s ends after %d min, divided by the speed', (fate, minutes, end) => {
    for (const speed of [1, 60]) {
      expect(verdict(begun(fate, speed), (minutes * MINUTE) / speed - 1)).toBe('unfinished');
      expect(verdict(begun(fate, speed), (minutes * MINUTE) / speed)).toBe(end);
    }
  });

  it('is reported while it runs', () => {
    expect(factsOf(begun('hang'), DAY)).toMatchObject({
      groups: { a: { desired: { a: 0, ...target }.a } },
      running: ['t'],
      deleting: kind === 'delete',
    });
  });

  it('that failed has ended, and works towards nothing', () => {
    const { groups, running, failure, failures, deleting } = factsOf(begun('fail'), DAY);
    expect(groups.a.desired).toBe(groups.a.total);
    expect({ running, failures, deleting }).toEqual({ running: [], failures: [failure], deleting: false });
  });

  it('that hangs stays unfinished, also for a resync', () => {
    expect(verdict(resynced(begun('hang')), DAY)).toBe('unfinished');
    expect(factsOf(begun('hang'), DAY).message).toMatch(/^Simulated: waiting for/);
  });

  it('that lost its sync has finished, but shows it only after a resync', () => {
    expect(attemptsOf(begun('lost-sync'), DAY).at(-1).state).toBe('finished');
    expect(verdict(begun('lost-sync'), DAY)).toBe('unfinished');
    expect(verdict(resynced(begun('lost-sync')), DAY)).toBe('matches');
  });

  it('that is stopped stays where it was, and the next attempt finishes it', () => {
    const state = stopped(begun('ok'), 't', 20_000);
    const { ready, total } = factsOf(begun('ok'), 20_000).groups.a;
    expect(factsOf(state, DAY)).toMatchObject({
      groups: { a: { ready, total, desired: total } },
      running: [],
      deleting: false,
    });
    expect(verdict(started(state, work(kind, 'ok', target, 'next'), 1, DAY), 2 * DAY)).toBe('matches');
  });
});

describe('the simulation', () => {
  it('makes nodes ready one by one', () => {
    const ready = [0, 45, 85, 120].map((seconds) => factsOf(running(3), seconds * 1000 - DAY).groups.a.ready);
    expect(ready).toEqual([0, 1, 2, 3]);
  });

  it('shows an attempt that was not stopped before the next began', () => {
    const hung = started(EMPTY_STATE, work('provision', 'hang', { a: 3 }), 1, 0);
    const both = started(hung, work('provision', 'ok', { a: 3 }, 'next'), 1, DAY);
    expect(attemptsOf(both, DAY).map(({ state }) => state)).toEqual(['overtaken', 'running']);
  });

  it('never has more ready nodes than nodes, however scales cut each other short', () => {
    const scales = fc.array(fc.tuple(fc.nat(80), fc.nat(2 * MINUTE), fc.constantFrom('ok', 'hang', 'fail')));
    const property = fc.property(scales, (steps) => {
      let [state, now] = [running(3), 0];
      for (const [index, [size, wait, fate]] of steps.entries()) {
        state = started(state, work('scale', fate, { a: size }, `t${index}`), 1, now);
        now += wait;
        const { ready, total } = factsOf(state, now).groups.a;
        expect(ready).toBeGreaterThanOrEqual(0);
        expect(ready).toBeLessThanOrEqual(total);
      }
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('attempts on different groups', () => {
  const cluster = started(EMPTY_STATE, work('provision', 'ok', { web: 3, gpu: 3 }, 'first'), 1, -DAY);
  const both = (web, gpu) =>
    started(started(cluster, work('scale', gpu, { gpu: 13 }, 'g'), 1, 0), work('scale', web, { web: 5 }, 'w'), 1, 1000);

  it('run side by side, each with its own fate', () => {
    expect(factsOf(both('ok', 'hang'), 2000)).toMatchObject({
      running: ['g', 'w'],
      message: 'Simulated: gpu: resizing the group; web: resizing the group',
    });
    expect(factsOf(both('ok', 'hang'), DAY)).toMatchObject({
      groups: { web: { ready: 5, total: 5 }, gpu: { ready: 10, total: 13 } },
      running: ['g'],
      message: 'Simulated: waiting for IP addresses',
    });
  });

  it('are stopped one at a time', () => {
    const { groups } = factsOf(stopped(both('ok', 'ok'), 'w', 1000), DAY);
    expect([groups.web.ready, groups.gpu.ready]).toEqual([3, 13]);
  });

  it('keep a failure until the next attempt on its own group', () => {
    const tokens = (state) => factsOf(state, DAY).failures.map(({ token }) => token);
    expect(tokens(both('fail', 'fail'))).toEqual(['g', 'w']);
    const retried = started(both('fail', 'fail'), work('scale', 'ok', { web: 5 }, 'w2'), 1, DAY);
    expect(tokens(retried)).toEqual(['g']);
    expect(factsOf(retried, DAY).failure.token).toBe('g');
  });

  it('stay out of sync until a resync', () => {
    expect(factsOf(both('ok', 'lost-sync'), DAY).groups.gpu.ready).toBe(10);
    expect(factsOf(resynced(both('ok', 'lost-sync')), DAY).groups.gpu.ready).toBe(13);
  });

  it('are all overtaken by a delete', () => {
    const state = started(both('hang', 'hang'), work('delete', 'ok', {}), 1, DAY);
    expect(attemptsOf(state, DAY).map(({ state }) => state)).toEqual(['finished', 'overtaken', 'overtaken', 'running']);
  });
});

describe('a change made at the core', () => {
  const twelve = { groups: { a: { ready: 12, total: 12 } } };

  it('wins over an earlier attempt, and is where a later attempt begins', () => {
    const state = changed(started(running(5), work('scale', 'hang', { a: 6 }), 1, 0), twelve);
    expect(factsOf(state, DAY)).toMatchObject({ groups: { a: { ready: 12, total: 12, desired: 12 } }, running: ['t'] });
    const next = started(state, work('scale', 'ok', { a: 2 }, 'next'), 1, DAY);
    expect(factsOf(next, DAY + MINUTE / 2).groups.a).toEqual({ ready: 7, total: 7, desired: 2, upToDate: 7 });
  });

  it('does not bring back a cluster whose delete was running', () => {
    expect(factsOf(changed(started(running(5), work('delete', 'ok', {}), 1, 0), twelve), DAY)).toBeNull();
  });

  it('that deletes the cluster lets a provision create it anew', () => {
    const gone = changed(running(5), { cluster: null });
    expect(factsOf(gone, 0)).toBeNull();
    expect(factsOf(started(gone, work('provision', 'ok', { a: 2 }), 1, 0), 0)).toMatchObject({
      groups: { a: { ready: 0, total: 2 } },
      createdAt: new Date(0).toISOString(),
    });
  });
});

it('reads a 0.1 file, in which each attempt took the whole cluster', () => {
  const stored = (fields, startedAt, from) => ({
    ...fields,
    from,
    startedAt,
    endsAt: startedAt + 100,
    outOfSync: false,
  });
  const up = (a, b) => ({ ready: true, groups: { a: { ready: a, total: a }, b: { ready: b, total: b } } });
  const state: State = {
    attempts: [
      stored(work('provision', 'ok', { a: 3, b: 1 }, 'p'), 0, null),
      { ...stored(work('scale', 'lost-sync', { a: 13 }, 'a'), 200, up(3, 1)), outOfSync: true },
      stored(work('scale', 'hang', { b: 11 }, 'b'), 400, up(13, 1)),
    ],
    fenced: [],
  };
  expect(factsOf(state, DAY)).toEqual({
    ready: true,
    provisioned: true,
    groups: {
      a: { ready: 13, total: 13, desired: 13, upToDate: 13 },
      b: { ready: 8, total: 11, desired: 11, upToDate: 11 },
    },
    controlPlane: { total: 3, upToDate: 3 },
    message: 'Simulated: waiting for IP addresses',
    failures: [],
    running: ['b'],
    deleting: false,
    createdAt: new Date(0).toISOString(),
  });
  const upgraded = started(state, { ...work('upgrade', 'ok', {}), version: 'v1.35.0' }, 1, DAY);
  expect(factsOf(upgraded, 2 * DAY)).toMatchObject({ version: 'v1.35.0', groups: { b: { ready: 11, upToDate: 11 } } });
});
