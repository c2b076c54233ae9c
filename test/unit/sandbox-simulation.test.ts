import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { judge } from '../../src/rule/judge.js';
import { MINUTE } from '../../src/rule/time.js';
import { attemptsOf, EMPTY_STATE, factsOf, resynced, started, stopped } from '../../src/sandbox/simulation.js';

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
    expect(factsOf(state, DAY).groups).toEqual(factsOf(begun('ok'), 20_000).groups);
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
