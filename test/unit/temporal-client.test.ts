import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connectClient } from '../../src/temporal/connect.js';
import { reservePort } from '../support/ports.js';

test('a call to Temporal that awaits its retry does not crash a command that is stopping', async () => {
  const crashed = vi.fn();
  process.on('uncaughtExceptionMonitor', crashed);
  onTestFinished(() => void process.off('uncaughtExceptionMonitor', crashed));
  const stops: (() => unknown)[] = [];
  const lifecycle = {
    logger: pino({ enabled: false }),
    signal: AbortSignal.timeout(300),
    onStop: (_part: string, stop: () => unknown) => void stops.push(stop),
    fail: vi.fn(),
  };

  const settings = { namespace: 'default', connectionOptions: { address: `127.0.0.1:${await reservePort()}` } };
  await expect(connectClient(lifecycle, settings)).rejects.toMatchObject({ name: 'TimeoutError' });
  for (const stop of stops) await stop();
  // Wait for as long as another part, such as the dev server, may take to stop.
  await sleep(1500);

  expect(crashed).not.toHaveBeenCalled();
});
