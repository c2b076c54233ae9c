import { describe, expect, it } from 'vitest';
import { breaches } from '../chaos/checker.js';
import {
  add,
  counts,
  deleteInPlaceOfWeb,
  drop,
  endGpu,
  goodRun,
  hideParameters,
  iso,
  onCore,
  orderWebBlind,
  readsOf,
  reshapingRun,
  restartWhenDone,
  resyncGpu,
  revertWeb,
  reviveGpu,
  SMALL,
  supersede,
  supersedeGpu,
} from '../chaos/sample-journals.js';

type Case = [what: string, spoil: (run) => unknown, words: string];

const BREACHES: Record<string, Case[]> = {
  'No request is lost': [
    ['an order that vanished', (run) => (run.listed = []), 'is gone'],
    ['an order that became another', (run) => (run.orders[0].target = { gpu: 4 }), 'is not what key-g asked'],
    ['an operation that never ended', (run) => run.reads.pop(), 'never ended'],
    ['a key with two operations', (run) => run.orders[0].answers.push('twin'), 'got the operations'],
    ['an operation that nobody was told of', (run) => run.listed.push('twin'), 'one operation too many'],
    ['a lost retry', (run) => (run.signals[0].after = 4), 'the retry of g had no effect'],
    ['a lost cancel', (run) => (run.signals[0].verb = 'cancel'), 'the cancel of g had no effect'],
    ['a lost event', (run) => (run.gpu[2].events[2].at = iso(1700)), 'events that it later lost'],
  ],
  'No stall leaves sight': [
    ["a failure that another group's scale erased", supersedeGpu, 'nobody had asked'],
    ['the same without concurrent groups', (run) => (supersedeGpu(run), onCore(run, 'serial')), 'nobody had asked'],
    ['a cancel that nobody sent', (run) => endGpu(run, 'canceled'), 'nobody had asked'],
    ['an operation that its cluster omits', (run) => (run.cluster.operations = []), 'did not list g'],
    ['a cluster that vanished with its stall', (run) => (run.views[0].cluster = null), 'did not list g'],
    ['a status that hides a stall', (run) => (run.cluster.status = 'running'), 'running while g was in failed'],
    ['a moved deadline', (run) => (run.gpu[1].deadlines.error = iso(5001)), 'moved a deadline'],
    ['deadlines that ignore added nodes', (run) => (run.gpu[4].addedWorkers = 9), 'moved a deadline'],
    ['a timer that fired early', (run) => (run.reads[1].at = 1499), 'entered slowing off its deadline'],
    ['a success with a node missing', (run) => (run.gpuArrived.facts.groups.gpu.ready = 2), 'had not shown'],
    ['a success at a passing size', (run) => (run.gpuArrived.facts.groups.gpu.desired = 9), 'had not shown'],
    ['a success before the facts', (run) => (run.gpuArrived.at = 3511), 'had not shown'],
    ["a success on another cluster's facts", (run) => (run.gpuArrived.cluster = 'other'), 'had not shown'],
    ['a resync short of the target', (run) => resyncGpu(run, 2), 'had not shown'],
    ['a delete after one 404', (run) => deleteInPlaceOfWeb(run, 1), 'w succeeded, and the core had not shown'],
    ["a failure on a gateway's word", (run) => drop(run, run.gpuFailed), 'the core had not said so'],
  ],
  'Retry does no harm': [
    ['a token that began twice', (run) => run.core.push(run.gpuBegan), 'g-1 began twice'],
    ['an attempt under a second token', (run) => (run.restart.job.attempt = 1), 'g-2 is not the token of'],
    ['a restart of finished work', (run) => (run.restart.before.groups.gpu = counts(3)), 'built again'],
    ['a restart that cuts a group', (run) => (run.restart.before.groups.gpu = counts(11, 12)), 'cut gpu from 11 to 3'],
  ],
  "Counts are the core's": [
    ['a count that was never read', (run) => (run.cluster.groups[0].ready = 2), 'did not give at'],
    ['counts with the wrong time', (run) => (run.cluster.observedAt = iso(500)), 'did not give at'],
    ['counts with no time', (run) => (run.cluster.observedAt = null), 'counts with no time'],
    ["an absence on a gateway's word", (run) => (run.cluster.health = 'missing'), 'did not give at'],
    ['a size that was only ordered', (run) => (run.cluster.groups[0].workers = 3), 'never stood there'],
    ['a refresh that read nothing', (run) => drop(run, run.refreshed), 'gave old counts'],
    ['invented progress', (run) => (run.gpu[1].progress = counts(2, 3)), 'the core never gave'],
    [
      'an invented observation',
      (run) => (run.gpu[1].observed = { snapshot: { at: iso(0), exists: true, groups: { gpu: counts(2) } } }),
      'g showed counts that the core did not give',
    ],
    ['added nodes from an old reading', (run) => (run.gpu[4].addedWorkers = 1), 'no read at its submission'],
    ['added nodes from a reading that the record had replaced', (run) => orderWebBlind(run, 3), 'w counted 4 added'],
    [
      'added nodes from a reading older than the one shown, with no other operation',
      (run) => (orderWebBlind(run, 4), run.orders.shift()),
      'w counted 3 added',
    ],
    ['a spec from an old reading', (run) => (run.restart.job.spec.groups.web.workers = 5), 'gave web 5 workers'],
  ],
  'One writer': [
    ['two attempts on one group', (run) => drop(run, run.gpuStopped), 'g-2 began while g-1 ran'],
    ['two groups at once on a core without that feature', (run) => onCore(run, 'serial'), 'w-1 began while g-1 ran'],
    ['a delete beside a scale', (run) => (run.webBegan.job.kind = 'delete'), 'w-1 began while g-1 ran'],
    [
      'an attempt beside one that has succeeded and still runs',
      (run) => (drop(run, run.webEnded), add(run, { ...run.webBegan, at: 4000, token: 'x-1' })),
      'x-1 began while w-1 ran',
    ],
    [
      'an attempt that outlives its cancel',
      (run) => (endGpu(run, 'canceled'), drop(run, run.gpuStopped)),
      'g-1 was left running',
    ],
  ],
};

const BREACHES_IN_RESHAPING: Record<string, Case[]> = {
  'No request is lost': [
    ['an upgrade to another version', (run) => (run.upgrade.order.version = 'v1.32.0'), 'is not what upgrade asked'],
    ['a change without its settings', (run) => (run.change.order.settings.max = 60), 'is not what change asked'],
    ['a removal that became a plain scale', (run) => delete run.removal.operation.change, 'is not what removal asked'],
  ],
  'No stall leaves sight': [
    ['a scale that an upgrade erased', (run) => supersede(run.removal, 'upgrade'), 'nobody had asked'],
    ['an upgrade that a scale erased', (run) => supersede(run.upgrade, 'scale'), 'nobody had asked'],
    [
      'an upgrade whose deadlines ignore its nodes',
      (run) => (run.upgrade.submitted.facts.groups.db = counts(9)),
      'moved a deadline',
    ],
    [
      'an upgrade that ends on the old version',
      (run) => (run.upgrade.arrived.facts.version = 'v1.30.0'),
      'had not shown',
    ],
    [
      'an upgrade that leaves an old node',
      (run) => (run.upgrade.arrived.facts.groups.db.upToDate = 3),
      'had not shown',
    ],
    [
      'parameters that never arrived',
      (run) => (run.change.arrived.real.groups.web.parameters = SMALL),
      'did not change',
    ],
    ['parameters that a node lacks', (run) => (run.change.arrived.real.groups.web.upToDate = 0), 'did not change'],
    ['a max that never arrived', (run) => (run.change.arrived.real.groups.web.max = 9), 'did not change'],
    [
      'a removed group that is still there',
      (run) => (run.removal.arrived.real.groups.gpu = counts(0)),
      'did not remove',
    ],
  ],
  'Retry does no harm': [
    ['a token with other settings', (run) => (run.change.job.change.web.max = 9), 'change-1 is not the token of'],
    ['a removal whose job only scales', (run) => delete run.removal.job.remove, 'removal-1 is not the token of'],
    ['a token with another version', (run) => (run.upgrade.job.version = 'v1.32.0'), 'upgrade-1 is not the token of'],
    ['a restart of a finished upgrade', (run) => restartWhenDone(run.upgrade), 'built again'],
    ['a restart of a change that the core reports', (run) => restartWhenDone(run.change), 'built again'],
  ],
  "Counts are the core's": [
    [
      'old nodes that count as upgraded',
      (run) => (run.upgrade.operation.progress = counts(3, 5)),
      'the core never gave',
    ],
    [
      'a surge node that counts as upgraded before it is ready',
      (run) => {
        run.upgrade.arrived.facts.groups.db = { ...counts(4, 5), upToDate: 1 };
        run.upgrade.operation.progress = counts(2, 6);
      },
      'the core never gave',
    ],
    ['a kept size that was never read', (run) => (run.change.submitted.facts.groups.web = counts(2)), 'kept web at 1'],
  ],
  'One writer': [
    ['an upgrade beside a scale', (run) => drop(run, run.removal.ended), 'upgrade-1 began while removal-1 ran'],
    ['a scale beside an upgrade', (run) => drop(run, run.upgrade.ended), 'scale-1 began while upgrade-1 ran'],
  ],
  'A job asks only what was ordered': [
    ['a scale with the old version', (run) => (run.scale.job.version = 'v1.30.0'), 'asked for v1.30.0 on v1.31.0'],
    [
      'an upgrade that the core has passed',
      (run) => (run.upgrade.began.before.version = 'v1.32.0'),
      'asked for v1.31.0',
    ],
    ['a removed group in a spec', reviveGpu, 'brought back gpu'],
    ['old parameters in a spec', revertWeb, 'gave web the parameters'],
    ['the same where the core reports none', (run) => (hideParameters(run), revertWeb(run)), 'gave web the parameters'],
    [
      'the parameters of a canceled change',
      (run) => (hideParameters(run), supersede(run.change, 'x')),
      'scale-1 gave web',
    ],
    ['a change for a 0.1 core', (run) => onCore(run, 'old'), 'change-1 went to a core without the feature groups'],
    ['a removal for a 0.1 core', (run) => onCore(run, 'old'), 'removal-1 went to a core without the feature groups'],
    ['an upgrade for a 0.1 core', (run) => onCore(run, 'old'), 'upgrade-1 went to a core without the feature upgrade'],
  ],
};

describe("the chaos run's checker", () => {
  it.each<[string, (run) => unknown]>([
    ['a good run', () => {}],
    ['a cancel that was sent', (run) => (endGpu(run, 'canceled'), run.cancels.push('g'))],
    ['a resync past the target', (run) => resyncGpu(run, 12)],
    [
      'a supersede, on a core without concurrent groups, of a failure that showed a retry under way',
      (run) => {
        supersedeGpu(run);
        onCore(run, 'serial');
        drop(run, run.gpuStopped);
        run.core.splice(run.core.indexOf(run.webBegan), 0, { ...run.gpuStopped, at: 2050 });
        run.gpu[2].retrying = true;
      },
    ],
    ['a delete after two 404s', (run) => deleteInPlaceOfWeb(run, 2)],
    ['an attempt that runs on after its success', (run) => drop(run, run.restartEnded)],
    [
      'a restart that a later change turned into a cut',
      (run) => ((run.restart.before.groups.gpu = counts(12)), add(run, { at: 3160, what: 'changed', groups: ['gpu'] })),
    ],
    [
      'added nodes from the last reading, when the core could not be read',
      (run) => (run.gpu.forEach((read) => (read.addedWorkers = 1)), add(run, { at: 20, what: 'throttled' })),
    ],
    [
      "added nodes from the record, while another group's operation has a newer reading",
      (run) => orderWebBlind(run, 4),
    ],
  ])('finds nothing in %s', (_what, vary) => {
    const run = goodRun();
    vary(run);
    expect(breaches(run)).toEqual([]);
  });

  it.each<[string, (run) => unknown]>([
    ['a good run with changes of shape', () => {}],
    ['the same where the core reports no parameters', hideParameters],
    [
      'a removed group without its parameters, where the core still lists the group',
      (run) => {
        hideParameters(run);
        run.scale.submitted.facts.groups.gpu = counts(0);
        run.scale.job.spec.groups.gpu = { workers: 0, parameters: {} };
      },
    ],
    [
      'the same after a change of that group was canceled',
      (run) => {
        hideParameters(run);
        run.scale.submitted.facts.groups.gpu = counts(0);
        run.scale.job.spec.groups.gpu = { workers: 0, parameters: {} };
        const [{ operation }] = readsOf('x', { gpu: 0 }, [[1700, 1, 'canceled', 'canceled']]);
        const { change } = run.change.operation;
        run.reads.push({ at: 1750, operation: { ...operation, addedWorkers: 0, change } });
        const order = { key: 'x', target: { gpu: 0 }, answers: ['x'], sentAt: 1700, answeredAt: 1750 };
        run.orders.splice(3, 0, { ...run.change.order, ...order });
        run.core.push({ ...run.scale.submitted, at: 1710 });
        run.cancels.push('x');
        run.listed.push('x');
      },
    ],
    ['the progress of an upgrade', (run) => (run.upgrade.operation.progress = counts(5))],
    [
      'a version that the core passed between the read and the start',
      (run) => ((run.scale.began.before.version = 'v1.32.0'), add(run, { at: 3050, what: 'changed' })),
    ],
  ])('finds nothing in %s', (_what, vary) => {
    const run = reshapingRun();
    vary(run);
    expect(breaches(run)).toEqual([]);
  });

  it('lets a retry repeat a change whose attempt has failed', () => {
    const run = reshapingRun();
    restartWhenDone(run.change);
    add(run, { at: 50, what: 'failed', token: 'change-1', code: 'quota' });
    expect(breaches(run)).not.toContainEqual(expect.stringContaining('built again'));
  });

  it('lets a retry repeat an add whose group is there, only after an add that did not succeed', () => {
    const run = reshapingRun();
    onCore(run, 'serial');
    restartWhenDone(run.change);
    run.change.operation.change.action = 'add';
    expect(breaches(run)).toContainEqual(expect.stringContaining('built again'));
    run.orders.unshift({ ...run.change.order, key: 'first', sentAt: -100, answers: ['first'] });
    run.reads.unshift({ at: -50, operation: { ...run.change.operation, id: 'first', status: 'canceled' } });
    expect(breaches(run)).not.toContainEqual(expect.stringContaining('built again'));
  });

  it('lets a read take several calls only after a 404 page', () => {
    const run = goodRun();
    run.cluster.observedAt = iso(500);
    expect(breaches(run)).toContainEqual(expect.stringContaining('did not give at'));
    add(run, { at: 510, what: '404 page' });
    expect(breaches(run)).toEqual([]);
  });

  it('reports an answer outside the contract', () => {
    expect(breaches(Object.assign(goodRun(), { unexpected: ['got 500'] }))).toEqual(['got 500']);
  });

  const suites = [
    ...Object.entries(BREACHES).map((suite) => [...suite, goodRun] as const),
    ...Object.entries(BREACHES_IN_RESHAPING).map((suite) => [...suite, reshapingRun] as const),
  ];
  describe.each(suites)('under "%s"', (promise, cases, newRun) => {
    it.each(cases)('finds %s', (_what, spoil, words) => {
      const run = newRun();
      spoil(run);
      expect(breaches(run)).toContainEqual(expect.stringMatching(`^${promise}: .*${words}`));
    });
  });
});
