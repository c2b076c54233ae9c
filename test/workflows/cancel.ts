import { expect } from 'vitest';
import { scaleOrder } from '../support/orders.js';
import { eventually, type Scenario } from './context.js';

export function cancelScenarios(scenario: Scenario) {
  for (const [status, age] of Object.entries({ provisioning: 0, slowing: 20, pending: 40, error: 74 })) {
    scenario(`a cancel in ${status} stops the attempt, and a late "ready" does not undo it`, async (s) => {
      const op = await s.provision({ submitted: -age });
      await op.started();
      await s.at(7);
      await op.shows({ status });
      await op.cancel({ by: 'portal' });
      await op.shows({ status: 'canceled', actions: [] });
      s.core.finish();
      await s.nextPoll();
      const { operation, unstopped } = await op.handle.result();
      expect(operation.events.at(-1)).toMatchObject({ status: 'canceled', cause: 'canceled', by: 'portal' });
      expect(unstopped).toEqual([]);
      expect(s.core.log).toEqual([`start ${op.token(1)}`, `stop ${op.token(1)}`]);
    });
  }

  scenario('a cancel wins over a retry that still waits for the old attempt to stop', async (s) => {
    const op = await s.provision();
    await op.failed();
    s.core.broken.add('stop');
    await op.retry();
    // A cancel that meets an open activity stops the server's clock, so this one falls between two tries of the stop.
    await eventually(() => expect(s.core.tokens('stop')).toContain(op.token(1)));
    await s.environment.settle();
    await op.shows({ retrying: true });
    await op.cancel();
    await op.shows({ status: 'canceled', attempt: 1 });
    s.core.broken.clear();
    await s.wait(2);
    await eventually(() => expect(s.core.log).toContain(`stop ${op.token(1)}`));
    expect(s.core.starts).toHaveLength(1);
  });

  scenario("Temporal's own cancellation works like a cancel", async (s) => {
    const op = await s.provision();
    await op.started();
    await s.wait(1);
    await op.handle.cancel();
    await op.shows({ status: 'canceled' });
    await eventually(() => expect(s.core.log).toContain(`stop ${op.token(1)}`));
  });

  scenario('a scale from 1 to 75 that stalls at 71 is superseded at once by a scale back to 1', async (s) => {
    const cluster = await s.cluster(1);
    const up = await cluster.submit(scaleOrder(75));
    await up.started();
    s.core.show(71, 75);
    await s.nextPoll();
    await expect(cluster.submit(scaleOrder(1), up)).rejects.toMatchObject({
      cause: { type: 'Refused', details: [{ code: 'conflict', operation: up.id }] },
    });
    const down = await cluster.submit(scaleOrder(1, { supersede: true }), up);
    await down.started();
    expect((await up.story()).at(-1)).toBe('canceled (superseded)');
    expect(s.core.log).toEqual([`start ${up.token(1)}`, `stop ${up.token(1)}`, `start ${down.token(1)}`]);
    s.core.finish();
    await s.nextPoll();
    await down.shows({ status: 'succeeded', addedWorkers: 0 });
    await eventually(async () =>
      expect(await cluster.read()).toMatchObject({ operation: null, groups: [{ workers: 1 }] }),
    );
  });

  scenario('a failed scale gives way to a new one, whose size the cluster then confirms', async (s) => {
    const cluster = await s.cluster(3);
    const old = await cluster.submit(scaleOrder(5));
    await old.failed();
    const next = await cluster.submit(scaleOrder(9), old);
    await next.started();
    await old.shows({ status: 'canceled' });
    s.core.finish();
    await s.nextPoll();
    await eventually(async () =>
      expect(await cluster.read()).toMatchObject({ operation: null, groups: [{ workers: 9 }] }),
    );
  });

  scenario(
    'an attempt that cannot be stopped is handed on, and the next operation stops it before it starts',
    async (s) => {
      const cluster = await s.cluster(3);
      const scale = await cluster.submit(scaleOrder(5));
      await scale.started();
      await s.wait(1);
      s.core.broken.add('stop');
      const removal = await cluster.submit({ kind: 'delete' }, scale);
      await s.wait(12);
      expect((await scale.handle.result()).unstopped).toEqual([scale.token(1)]);
      await removal.shows({ status: 'slowing' });
      expect(s.core.starts).toHaveLength(1);

      s.core.broken.clear();
      await s.wait(9);
      await removal.started();
      expect(s.core.log).toEqual([`start ${scale.token(1)}`, `stop ${scale.token(1)}`, `start ${removal.token(1)}`]);
    },
  );

  scenario('an operation that is superseded before it could stop what it inherited hands that on too', async (s) => {
    s.core.broken.add('stop');
    const op = await s.scale(3, 5, { state: { inherited: ['earlier-1'] } });
    await s.at(2);
    await op.handle.signal('supersede', { successor: 'next' });
    await s.wait(6);
    expect((await op.handle.result()).unstopped).toContain('earlier-1');
    expect(s.core.starts).toEqual([]);
  });
}
