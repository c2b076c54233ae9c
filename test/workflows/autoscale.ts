import { expect } from 'vitest';
import { autoscaleOrder, scaleOrder } from '../support/orders.js';
import { eventually, refused, type Scenario } from './context.js';

export function autoscaleScenarios(scenario: Scenario) {
  scenario('an autoscaler that asks for 4 twice while a node drains gets one operation and one clock', async (s) => {
    const cluster = await s.cluster(5);
    const op = await cluster.submit(autoscaleOrder(4));
    await op.started();
    const { deadlines } = await op.read();
    s.core.show(4, 5);
    await s.wait(4);
    expect((await cluster.submit(autoscaleOrder(4), op)).id).toBe(op.id);
    await op.shows({ trigger: 'autoscale', deadlines });
    s.core.finish();
    await s.nextPoll();
    await eventually(async () => expect(await cluster.read()).toMatchObject({ groups: [{ workers: 4 }] }));
    // On the dev server, a loaded machine may reach the first deadline meanwhile.
    const story = (await op.story()).filter((event) => s.environment.skipsTime || !event.endsWith('(timer)'));
    expect(story).toEqual(['processing (submitted)', 'succeeded (core)']);
    expect(s.core.starts).toHaveLength(1);
  });

  scenario('a restless autoscaler keeps the first clock, so a stall still ends in error at minute 60', async (s) => {
    const cluster = await s.cluster(3);
    const first = await cluster.submit(autoscaleOrder(4));
    const [slowing, pending, error] = await first.deadlines();
    await s.at(5);
    const second = await cluster.submit(autoscaleOrder(8), first);
    await first.shows({ status: 'canceled', reason: { code: 'superseded' } });
    await second.changesAt(slowing, 'processing', 'slowing');
    await s.at(15);
    const third = await cluster.submit(autoscaleOrder(6), second);
    await third.shows({ status: 'slowing', target: { default: 6 }, deadlines: (await first.read()).deadlines });
    await third.changesAt(pending, 'slowing', 'pending');
    await third.changesAt(error, 'pending', 'error');
    const [one, two, three] = [first, second, third].map((op) => op.token(1));
    expect(s.core.log).toEqual([`start ${one}`, `stop ${one}`, `start ${two}`, `stop ${two}`, `start ${three}`]);
  });

  scenario('an autoscale after one that succeeded has a clock of its own', async (s) => {
    const cluster = await s.cluster(3);
    const first = await cluster.submit(autoscaleOrder(4));
    await first.started();
    s.core.finish();
    await s.at(7);
    await first.shows({ status: 'succeeded' });
    const second = await cluster.submit(autoscaleOrder(5), first);
    const { submittedAt, addedWorkers } = await second.read();
    expect(addedWorkers).toBe(1);
    expect((await second.deadlines())[0]).toBeCloseTo(s.minuteOf(submittedAt) + 10, 1);
  });

  scenario('an autoscaler that asks for less during a manual scale is refused, with that scale named', async (s) => {
    const cluster = await s.cluster(3);
    const manual = await cluster.submit(scaleOrder(8));
    await manual.started();
    for (const supersede of [false, true]) {
      await refused(cluster.submit(autoscaleOrder(2, { supersede }), manual), {
        code: 'conflict',
        operation: manual.id,
      });
    }
    await manual.shows({ status: 'processing' });
    expect(s.core.log).toEqual([`start ${manual.token(1)}`]);
  });

  scenario('an autoscaler stays within min and max', async (s) => {
    const cluster = await s.cluster(3);
    for (const workers of [0, 101]) {
      await refused(cluster.submit(autoscaleOrder(workers)), {
        code: 'invalid',
        message: expect.stringMatching(/min 1 and max 100/),
      });
    }
    expect(await cluster.read()).toMatchObject({ operation: null });
    await (await cluster.submit(autoscaleOrder(100))).started();
  });

  scenario('a scale to 5 in error is superseded when the autoscaler goes to 9, and nothing cuts it back', async (s) => {
    const cluster = await s.cluster(3, { autoResync: true });
    const old = await cluster.submit(autoscaleOrder(5));
    await old.changesAt((await old.deadlines())[2], 'pending', 'error');
    const next = await cluster.submit(autoscaleOrder(9), old);
    await next.shows({ status: 'processing' });
    await old.shows({ status: 'canceled', actions: [] });
    await next.started();
    s.core.finish();
    await s.wait(10);
    await eventually(async () => expect(await cluster.read()).toMatchObject({ groups: [{ workers: 9 }] }));
    expect(s.core.log).toEqual([`start ${old.token(1)}`, `stop ${old.token(1)}`, `start ${next.token(1)}`]);
  });
}
