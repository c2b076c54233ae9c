// Upgrades and group orders in the sandbox's simulation, as the rule judges them.
import { describe, expect, it } from 'vitest';
import { judge } from '../../src/rule/judge.js';
import { MINUTE } from '../../src/rule/time.js';
import { attemptsOf, factsOf } from '../../src/sandbox/facts.js';
import { changed, resynced, started, stopped } from '../../src/sandbox/simulation.js';
import { EMPTY_STATE } from '../../src/sandbox/state.js';

const DAY = 24 * 60 * MINUTE;
const begin = (state, work, at = 0) => started(state, { token: 't', name: 'shop', fate: 'ok', ...work }, 1, at);
const small = { min: 0, max: 9, autoscaled: false, parameters: { machine: 'small' } };
const large = { ...small, parameters: { machine: 'large' } };
const provision = { kind: 'provision', token: 'p', groups: { a: 4, b: 3 }, bounds: { a: small }, version: 'v1.34.3' };
const cluster = begin(EMPTY_STATE, provision, -DAY);
const upgrade = { kind: 'upgrade', groups: {}, version: 'v1.35.0' };
const change = (name, size, settings) => ({ kind: 'scale', groups: { [name]: size }, bounds: { [name]: settings } });
const autoscale = (size, fate) => ({ kind: 'scale', token: 'x', groups: { a: size }, fate, external: true });

describe.each([
  { order: 'upgrade', work: upgrade, goal: { version: 'v1.35.0' }, ok: 3, slow: 39 },
  { order: 'new group', work: change('c', 2, large), goal: { change: { action: 'add', ...large } } },
  { order: 'change of parameters', work: change('a', 4, large), goal: { change: { action: 'change', ...large } } },
  {
    order: 'new autoscaled group',
    work: change('c', 2, { min: 2, max: 5, autoscaled: true }),
    goal: { change: { action: 'add', min: 2, max: 5, autoscaled: true } },
  },
  {
    order: 'removal',
    work: { kind: 'scale', groups: { a: 0 }, remove: ['a'] },
    goal: { change: { action: 'remove', min: 0, max: 9 }, from: { a: 4 } },
  },
] as any[])('a simulated $order', ({ work, goal, ok = 1, slow = 20 }) => {
  const begun = (fate) => begin(cluster, { ...work, fate });
  const verdict = (state, now, resync = false, token = 't') =>
    judge(factsOf(state, now), { kind: work.kind, target: work.groups, token, ...goal }, resync).verdict;

  it.each([
    ['ok', ok, 'matches'],
    ['slow', slow, 'matches'],
    ['fail', 1, 'failed'],
  ])('that is %s ends after %d min', (fate, minutes, end) => {
    expect([verdict(begun(fate), minutes * MINUTE - 1), verdict(begun(fate), minutes * MINUTE)]).toEqual([
      'unfinished',
      end,
    ]);
  });

  it.each(['hang', 'fail'])('with the fate %s needs a restart, which finishes it', (fate) => {
    const state = stopped(begun(fate), 't', DAY);
    expect(verdict(resynced(state), DAY, true)).not.toBe('matches');
    expect(verdict(begin(state, { ...work, token: 'next' }, DAY), 2 * DAY, false, 'next')).toBe('matches');
  });

  it('that lost its sync shows its end only after a resync', () => {
    expect(verdict(begun('lost-sync'), DAY)).toBe('unfinished');
    expect(verdict(resynced(begun('lost-sync')), DAY, true)).toBe('matches');
  });

  it('touches no node when it is repeated', () => {
    const again = begin(begun('ok'), { ...work, token: 'again' }, DAY);
    for (const now of [DAY, 2 * DAY]) expect(factsOf(again, now).groups).toEqual(factsOf(begun('ok'), DAY).groups);
  });
});

describe('an upgrade', () => {
  it('rolls the control plane, and then one group after the other with a surge node', () => {
    const shown = [0, 2, 3, 6, 7, 10].map((step) => {
      const { version, controlPlane, groups } = factsOf(begin(cluster, upgrade), Math.min(step + 0.5, 10) * 18_000);
      return [
        version,
        controlPlane.upToDate,
        ...[groups.a, groups.b].map(({ upToDate, total }) => `${upToDate}/${total}`),
      ];
    });
    expect(shown).toEqual([
      ['v1.34.3', 0, '0/4', '0/3'],
      ['v1.34.3', 2, '0/4', '0/3'],
      ['v1.34.3', 3, '1/5', '0/3'],
      ['v1.34.3', 3, '4/5', '0/3'],
      ['v1.34.3', 3, '4/4', '1/4'],
      ['v1.35.0', 3, '4/4', '3/3'],
    ]);
  });

  it('that is stopped keeps its aim, and a scale then replaces no node', () => {
    const state = stopped(begin(cluster, { ...upgrade, fate: 'hang' }), 't', DAY);
    expect(factsOf(begin(state, { kind: 'scale', token: 's', groups: { b: 5 } }, DAY), 2 * DAY)).toMatchObject({
      ...{ version: 'v1.34.3', desiredVersion: 'v1.35.0' },
      groups: { b: { ready: 5, total: 5, upToDate: 2 } },
    });
  });

  it('runs beside an autoscaler, whichever began first', () => {
    const states = [
      begin(begin(cluster, upgrade), autoscale(8, 'ok'), 1000),
      begin(begin(cluster, autoscale(8, 'ok')), upgrade, 1000),
    ];
    for (const state of states) {
      expect(factsOf(state, 2000).message).toMatch(/(?=.*upgrade: replacing machines)(?=.*a: resizing the group)/);
      expect(factsOf(state, DAY)).toMatchObject({
        version: 'v1.35.0',
        groups: { a: { ready: 8, total: 8, upToDate: 8 } },
      });
    }
  });

  it('replaces broken nodes, but does not bring those of a stalled autoscale', () => {
    const broken = changed(begin(cluster, autoscale(14, 'hang')), { groups: { b: { ready: 1, total: 3 } } });
    const { a, b } = factsOf(begin(broken, upgrade, DAY), 2 * DAY).groups;
    expect([a.ready, b.ready]).toEqual([11, 3]);
  });

  it('that someone else began goes on beside a scale', () => {
    const state = begin(
      begin(cluster, { ...upgrade, token: 'x', external: true }),
      { kind: 'scale', groups: { a: 1 } },
      1000,
    );
    expect(factsOf(state, DAY)).toMatchObject({ version: 'v1.35.0', groups: { a: { total: 1, upToDate: 1 } } });
  });
});

describe('a change of min and max alone', () => {
  it('takes no time and touches no node, whatever its fate', () => {
    const state = begin(cluster, { ...change('a', 4, { min: 2, max: 20, autoscaled: false }), fate: 'hang' });
    expect(factsOf(state, 0).groups.a).toEqual({ ...factsOf(cluster, 0).groups.a, min: 2, max: 20 });
    expect(attemptsOf(state, 0).at(-1).state).toBe('finished');
  });

  it("does not disturb the group's autoscaler", () => {
    const state = begin(
      begin(cluster, autoscale(8, 'ok')),
      change('a', 4, { min: 1, max: 20, autoscaled: true }),
      1000,
    );
    expect(factsOf(state, 1000)).toMatchObject({ running: [], groups: { a: { ready: 4, desired: 8, max: 20 } } });
    expect(factsOf(state, DAY).groups.a.ready).toBe(8);
  });
});
