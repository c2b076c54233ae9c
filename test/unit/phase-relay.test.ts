import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { PhaseRelay } from '../../src/worker/phase-relay.js';

/** A relay whose reads of an operation's memo give these states in turn, and then the last for ever. */
function relayOf(...states: { status: string; revision: number }[]) {
  const signals: unknown[] = [];
  const client: any = {
    connection: {},
    options: { namespace: 'default' },
    withDeadline: (_deadline, call) => call(),
    workflow: { getHandle: (id) => ({ signal: async (_, operation) => void signals.push([id, operation]) }) },
  };
  const relay = new PhaseRelay(client, console);
  const describe = vi.fn(async () => ({
    open: true,
    memo: { operation: states.length > 1 ? states.shift() : states[0] },
  }));
  Object.assign(relay, { reader: { describe } });
  return { relay, signals, describe };
}

const change = (workflowId: string) => ({ cluster: 'shop', workflowId, revision: 2 });
const SLOWING = { status: 'slowing', revision: 2 };

test('a status is relayed once, and only when its workflow task has been stored', async () => {
  const { relay, signals } = relayOf({ status: 'provisioning', revision: 1 }, SLOWING);
  relay.send(change('one'));
  relay.send(change('one'));
  await relay.drain();
  expect(signals).toEqual([['shop', SLOWING]]);
});

test.each(['error', 'failed', 'succeeded', 'canceled'])(
  'an operation that is %s by then is left to itself',
  async (status) => {
    const { relay, signals } = relayOf({ status, revision: 3 });
    relay.send(change('one'));
    await relay.drain();
    expect(signals).toEqual([]);
  },
);

test('nothing is relayed until a wave has passed', async () => {
  // The clock moves only with the wave, so a busy machine cannot put a gap into it.
  vi.useFakeTimers({ toFake: ['Date'] });
  const { relay, signals, describe } = relayOf(SLOWING);
  try {
    for (let count = 0; count < 40; count++) {
      relay.send(change(`op-${count}`));
      vi.setSystemTime(Date.now() + 10);
      await sleep(10);
    }
    expect(describe).not.toHaveBeenCalled();
  } finally {
    vi.useRealTimers();
  }
  await relay.drain();
  expect(signals).toHaveLength(40);
});
