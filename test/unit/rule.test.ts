import { describe, expect, test } from 'vitest';
import { admit, checkAgainstCore } from '../../src/rule/admission.js';
import { newCluster, openOperation } from '../../src/rule/orders.js';
import { applyOperation } from '../../src/rule/cluster.js';
import { viewOf } from '../../src/rule/view.js';
import { deadlinesFrom, DEFAULT_TIMEOUTS, phasesFor } from '../../src/rule/deadlines.js';
import { judge } from '../../src/rule/judge.js';
import { LIMITS } from '../../src/rule/limits.js';
import { changed, restarted, terminated, tokenOf } from '../../src/rule/operation.js';
import { actionsIn, phasesAhead, STATUSES } from '../../src/rule/status.js';
import { formatDuration, iso, MINUTE } from '../../src/rule/time.js';
import { provisionOrder, running, scaleOrder, submit } from '../support/orders.js';

const minutes = (phases) => Object.values<number>(phases).map((duration) => duration / MINUTE);
const moved = (operation, status) => changed(operation, { status, cause: 'core', at: 1 });
const inStatus = (record, status) => applyOperation(record, moved(record.operation, status));
const provisioning = () => submit(newCluster(provisionOrder(), 0), provisionOrder());

describe('the deadlines', () => {
  test.each([
    ['provision', 3, [20, 20, 40], [20, 40, 80]],
    ['provision', 500, [20, 20, 40], [20, 40, 80]],
    ['scale', 0, [10, 20, 30], [10, 30, 60]],
    ['scale', 5, [10, 20, 30], [10, 30, 60]],
    ['scale', 6, [13, 23, 33], [13, 36, 69]],
    ['scale', 10, [25, 35, 45], [25, 60, 105]],
    ['delete', 0, [10, 20, 30], [10, 30, 60]],
  ] as const)('a %s that adds %i workers has phases of %j minutes and deadlines at %j', (kind, added, phases, ends) => {
    expect(minutes(phasesFor(kind, added, DEFAULT_TIMEOUTS))).toEqual(phases);
    const deadlines = deadlinesFrom(0, phasesFor(kind, added, DEFAULT_TIMEOUTS));
    expect(Object.values(deadlines)).toEqual(ends.map((minute) => iso(minute * MINUTE)));
  });

  test('the clock starts at submission, and added workers are counted from the confirmed size', () => {
    const plan = { kind: 'scale', trigger: 'autoscale', target: { default: 13 } } as const;
    const at = Date.parse('2027-01-04T09:00:00Z');
    expect(openOperation(running(3), plan, { id: 'a', workflowId: 'w', at }, DEFAULT_TIMEOUTS).operation).toMatchObject(
      {
        status: 'processing',
        trigger: 'autoscale',
        addedWorkers: 10,
        deadlines: {
          slowing: '2027-01-04T09:25:00.000Z',
          pending: '2027-01-04T10:00:00.000Z',
          error: '2027-01-04T10:45:00.000Z',
        },
      },
    );
  });

  test('a scale-down adds no workers, however large it is', () => {
    expect(submit(running(90), scaleOrder(1)).operation).toMatchObject({
      addedWorkers: 0,
      deadlines: { error: iso(60 * MINUTE) },
    });
  });

  test('only failed and error offer retry, and a final status offers nothing', () => {
    expect(STATUSES.filter((status) => actionsIn(status).includes('retry'))).toEqual(['error', 'failed']);
    expect(STATUSES.filter((status) => actionsIn(status).length === 0)).toEqual(['succeeded', 'canceled']);
  });

  test('the phases ahead are those whose deadlines have not passed, and there are none once the clock stops', () => {
    expect(phasesAhead('processing')).toEqual(['slowing', 'pending', 'error']);
    expect(phasesAhead('slowing')).toEqual(['pending', 'error']);
    expect(phasesAhead('pending')).toEqual(['error']);
    expect((['error', 'failed', 'succeeded', 'canceled'] as const).flatMap(phasesAhead)).toEqual([]);
  });

  test('durations are formatted in minutes, or in seconds if under a minute', () => {
    expect([20 * MINUTE, 90_000, 20_000].map(formatDuration)).toEqual(['20 min', '1.5 min', '20 s']);
  });
});

describe('verdicts and retries', () => {
  const goal = { kind: 'scale', target: { default: 10 }, token: 'op-2' } as const;
  const facts = (ready, total, rest = {}) => ({ ready: true, groups: { default: { ready, total } }, ...rest });
  const failure = (token) => ({ failure: { token, code: 'quota', message: 'No more cores.' } });

  test.each([
    ['the target size', facts(10, 10), 'matches', 'matches'],
    ['an absent cluster', null, 'unfinished', 'unfinished'],
    ['ten machines of which two are ready', facts(2, 10), 'unfinished', 'unfinished'],
    ['a surplus machine that still drains', facts(10, 11), 'unfinished', 'unfinished'],
    ['the right counts on a cluster that is not ready', facts(10, 10, { ready: false }), 'unfinished', 'unfinished'],
    ['a failure of this attempt', facts(2, 10, failure('op-2')), 'failed', 'failed'],
    ['a failure of an earlier attempt', facts(2, 10, failure('op-1')), 'unfinished', 'unfinished'],
    ['a failure of this attempt at the target size', facts(10, 10, failure('op-2')), 'failed', 'matches'],
  ])('%s gets its verdict while watching and on retry', (_, observed, watching, onRetry) => {
    expect([judge(observed, goal, false).verdict, judge(observed, goal, true).verdict]).toEqual([watching, onRetry]);
  });

  test('a delete matches only when the cluster is absent', () => {
    const gone = { kind: 'delete', target: {}, token: 'op-1' } as const;
    expect(judge(null, gone, true).verdict).toBe('matches');
    expect(judge(facts(0, 0), gone, true).verdict).toBe('unfinished');
  });

  test('a group that the core does not list has no nodes, even one named "constructor"', () => {
    const observation = judge({ ready: true, groups: {} }, { ...goal, target: { constructor: 0 } }, false);
    expect(observation).toEqual({ verdict: 'matches', progress: { ready: 0, total: 0, wanted: 0, message: null } });
  });

  test("a core's message is truncated to the limit", () => {
    const message = 'x'.repeat(10 * LIMITS.message);
    const observation: any = judge(
      facts(0, 0, { message, failure: { token: 'op-2', code: 'c', message } }),
      goal,
      false,
    );
    expect([observation.progress.message.length, observation.reason.message.length]).toEqual([
      LIMITS.message,
      LIMITS.message,
    ]);
  });

  test('an event keeps only the beginning of a long reason, because an operation has up to 100 events', () => {
    const reason = { code: 'quota', message: 'x'.repeat(2000) };
    const failed = changed(provisioning().operation, { status: 'failed', cause: 'core', at: 1, reason });
    expect(failed.reason).toEqual(reason);
    expect(failed.events.at(-1).reason).toEqual({ code: 'quota', message: `${'x'.repeat(499)}…` });
  });

  test('a restart is a new attempt with a new token, no reason, and fresh timers counted from the retry', () => {
    const reason = { code: 'quota', message: 'No more cores.' };
    const failed = changed(provisioning().operation, { status: 'failed', cause: 'core', at: 1, reason });
    const next = restarted(failed, DEFAULT_TIMEOUTS.provision, { at: 90 * MINUTE, by: 'portal' });
    expect(next).toMatchObject({ status: 'provisioning', attempt: 2, reason: null, submittedAt: iso(0) });
    expect(Object.values(next.deadlines)).toEqual([110, 130, 170].map((minute) => iso(minute * MINUTE)));
    expect(next.events.at(-1)).toMatchObject({ attempt: 2, cause: 'restarted', by: 'portal' });
    expect(tokenOf(next)).not.toBe(tokenOf(failed));
  });
});

describe('admission', () => {
  const refusal = (record, order) => (admit(record, order) as any).refusal;
  const scaling = () => submit(running(3), scaleOrder(5));

  test('a name is taken until its delete has succeeded', () => {
    const deleting = submit(running(3), { kind: 'delete' });
    expect(refusal(deleting, provisionOrder()).code).toBe('conflict');
    expect(refusal(inStatus(deleting, 'succeeded'), provisionOrder())).toBeUndefined();
    expect(refusal(inStatus(deleting, 'succeeded'), scaleOrder(4)).code).toBe('not-found');
  });

  test('a scale while another runs is refused with its id, unless it supersedes', () => {
    const record = scaling();
    expect(refusal(record, scaleOrder(7))).toMatchObject({ code: 'conflict', operation: record.operation.id });
    expect(refusal(record, scaleOrder(3, { supersede: true }))).toBeUndefined();
  });

  test.each(['failed', 'error'])('a scale in %s is superseded by any new scale', (status) => {
    expect(refusal(inStatus(scaling(), status), scaleOrder(7))).toBeUndefined();
  });

  test('a cluster cannot scale while its provision runs, nor after that was canceled', () => {
    const order = scaleOrder(7, { supersede: true });
    expect(refusal(inStatus(provisioning(), 'slowing'), order).code).toBe('conflict');
    expect(checkAgainstCore(inStatus(provisioning(), 'canceled'), order, true).code).toBe('conflict');
  });

  test.each(['failed', 'error'])('a provision in %s takes only a manual scale that supersedes it', (status) => {
    const record = inStatus(provisioning(), status);
    expect(refusal(record, scaleOrder(2))).toMatchObject({ code: 'conflict', operation: 'provision' });
    expect(refusal(record, scaleOrder(2, { supersede: true, trigger: 'autoscale' })).code).toBe('conflict');
    const plan = { kind: 'provision', trigger: 'manual', target: { default: 2 } };
    expect(admit(record, scaleOrder(2, { supersede: true }), false)).toEqual({ plan });
  });

  test('a scale must name its group when there are several', () => {
    const [group] = running(3).groups;
    const record = { ...running(3), groups: [group, { ...group, name: 'gpu' }] };
    expect(refusal(record, scaleOrder(4))).toMatchObject({ code: 'invalid', message: expect.stringContaining('gpu') });
    expect(admit(record, scaleOrder(4, { group: 'gpu' }))).toMatchObject({ plan: { target: { gpu: 4 } } });
  });
});

describe('a cluster', () => {
  test('stays running while its scale is processing, and shows every later status', () => {
    const record = submit(running(3), scaleOrder(5));
    const later = ['slowing', 'pending', 'error', 'failed'];
    expect(viewOf(record).status).toBe('running');
    expect(later.map((status) => viewOf(inStatus(record, status)).status)).toEqual(later);
  });

  test('is left running by a canceled scale, and canceled by a canceled provision or delete', () => {
    const records = [submit(running(3), scaleOrder(5)), provisioning(), submit(running(3), { kind: 'delete' })];
    const statuses = records.map((record) => viewOf(inStatus(record, 'canceled')).status);
    expect(statuses).toEqual(['running', 'canceled', 'canceled']);
  });

  test('counts an operation that was terminated from outside as canceled, unless it had finished', () => {
    const { operation } = provisioning();
    expect(terminated(operation, 5)).toMatchObject({ status: 'canceled', reason: { code: 'terminated' } });
    expect(terminated(moved(operation, 'succeeded'), 5).status).toBe('succeeded');
  });
});
