// What Temporal Cloud would bill, by the server's own metric `action`.
import { expect, test } from 'vitest';
import { eventually } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const [serverPort, workerPort] = [await reservePort(), await reservePort()];
const { stack, api, failed } = await useScriptedStack({
  ownTemporal: true,
  temporalFlags: ['--metrics-port', String(serverPort)],
  workerFlags: ['--metrics-port', String(workerPort)],
});
const textAt = async (port: number, path: string) => (await fetch(`http://127.0.0.1:${port}${path}`)).text();

/** By type. Heartbeats are left out, because they depend only on how long the test takes. */
async function actions() {
  const counts: Record<string, number> = {};
  for (const line of (await textAt(serverPort, '/metrics')).split('\n')) {
    const [, type, count] = /^action\{action_type="([^"]+)".*\bnamespace="default".*\} (\d+)$/.exec(line) ?? [];
    if (type && !type.endsWith('Heartbeat')) counts[type] = (counts[type] ?? 0) + Number(count);
  }
  return counts;
}

/** The server publishes its metrics late, so this sends a signal and waits until that is counted. */
async function actionsSoFar() {
  const before = (await actions()).grpc_SignalWorkflowExecution ?? 0;
  await stack.client.workflow.getHandle('dogwatch-sync').signal('marker');
  return eventually(async () => {
    const { grpc_SignalWorkflowExecution: signals, ...others } = await actions();
    expect(signals).toBe(before + 1);
    return others;
  });
}

test('probes, scrapes, reads, lists and waits cost no action', async () => {
  const { operation } = await failed('watched');
  const before = await eventually(async () => {
    const [first, second] = [await actionsSoFar(), await actionsSoFar()];
    expect(second).toEqual(first);
    return second;
  });
  expect(before.command_ScheduleActivityTask).toBeGreaterThan(0);
  const { revision } = await api.operation(operation);
  const paths = ['session', 'sync', 'counts', 'clusters', 'clusters/watched', 'operations', 'report'];
  // Each round waits for a second, which is how long an answer to the probe is kept.
  for (let round = 0; round < 3; round++) {
    await Promise.all([
      ...paths.map((path) => api.read(`/v1/${path}`)),
      api.read(`/v1/operations/${operation.id}?after=${revision}&wait=1`),
      api.read('/readyz'),
      textAt(workerPort, '/readyz'),
      textAt(workerPort, '/metrics'),
    ]);
  }
  expect(await actionsSoFar()).toEqual(before);
});
