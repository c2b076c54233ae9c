// How the CLI and the console word an operation, and which operation a command means.
import { expect, test } from 'vitest';
import { chooseOperation } from '../../src/cli/remote/choose-operation.js';
import { retryHint } from '../../src/cli/remote/hints.js';
import { nodesOf, titleOf } from '../../src/client/display/format.js';
import { lastOrdered } from '../../src/client/display/groups.js';

const operation = (fields: object): any => ({ cluster: 'shop', status: 'error', actions: ['retry'], ...fields });
const upgrade = operation({ kind: 'upgrade', trigger: 'external', target: {}, version: 'v1.35.0' });
const autoscale = operation({ kind: 'scale', trigger: 'autoscale', target: { default: 5 }, readOnly: true });

test('an upgrade that was started elsewhere says so, and a surge node is not counted past the size', () => {
  expect(titleOf(upgrade)).toBe('external upgrade to v1.35.0');
  expect(nodesOf({ ...upgrade, progress: { ready: 4, total: 4, wanted: 3 } })).toBe('3 of 3 nodes up to date');
});

test('a surge node is not called a scale-down', () => {
  const progress = { ready: 4, total: 5, wanted: 4 };
  const changing = (fields: object) =>
    nodesOf(operation({ kind: 'scale', progress, change: { action: 'change', ...fields } }));
  expect(changing({ parameters: {} })).toBe('4 of 5 nodes ready, to end at 4');
  expect(changing({})).toBe('5 nodes, going down to 4');
  expect(nodesOf({ ...autoscale, addedWorkers: 2, progress })).toBe('4 of 5 nodes ready, to end at 4');
});

test('an upgrade and an autoscale beside it can each be named, and each hint names the right one', () => {
  const cluster: any = { name: 'shop', operations: [autoscale, upgrade] };
  expect(chooseOperation(cluster, 'retry')).toBe(upgrade);
  expect(chooseOperation(cluster, 'retry', 'default')).toBe(autoscale);
  expect(retryHint(upgrade, {})).toMatch(/retry shop --wait$/);
  expect(retryHint(autoscale, {})).toMatch(/retry shop --group default --wait$/);
});

test("a change starts from the group's unfinished order, as the API does, but not from its removal", () => {
  const group = { name: 'gpu', workers: 1, ready: 2, total: 2, min: 0, max: 4, parameters: { class: 'gpu' } };
  const during = (size: number, change: object) =>
    lastOrdered({ operations: [operation({ kind: 'scale', target: { gpu: size }, change })] } as any, group);
  const kept = { autoscaled: false, parameters: group.parameters };
  expect(during(6, { action: 'change', min: 1, max: 8 })).toEqual({ workers: 6, min: 1, max: 8, ...kept });
  expect(during(0, { action: 'remove', min: 0, max: 4 })).toEqual({ workers: 2, min: 0, max: 4, ...kept });
});
