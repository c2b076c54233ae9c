// Renaming a stored name or field compiles, and breaks every deployment. Add to these lists, and never edit a line.
import { expect, test } from 'vitest';
import { LEASE, spentTokensAnnotation } from '../../src/cores/cluster-api/fencing.js';
import { CLUSTER_ID, NAME, objectName, TENANT } from '../../src/cores/cluster-api/objects.js';
import { UNFINISHED } from '../../src/cores/cluster-api/unfinished.js';
import { KINDS } from '../../src/rule/kinds.js';
import { tokenOf } from '../../src/rule/operation.js';
import * as messages from '../../src/workflows/definitions/messages.js';
import * as names from '../../src/workflows/definitions/names.js';
import { currentFields, formatFields, incompatibilities, parseFields, releasedFields } from './fields.js';

const current = currentFields();
const releases = await releasedFields();

test.for(releases)('every workflow, activity and payload field of %s still fits', ([, released]) => {
  expect(released.size).toBeGreaterThan(300);
  expect(incompatibilities(released, current)).toEqual([]);
});

test('every current field is pinned', () => {
  const unpinned = [...current.keys()].filter((path) => !releases.some(([, released]) => released.has(path)));
  expect(unpinned, 'Run "npm run record", as docs/developing/workflows.md describes').toEqual([]);
});

test.for([
  ['Operation.addedWorkers:', 'Operation.added:', 'Operation.addedWorkers was renamed or removed'],
  ['OperationState.started?:', 'OperationState.started:', 'OperationState.started must stay optional'],
  ['"autoscale" | "external"', '"auto" | "external"', 'Operation.trigger no longer takes "autoscale"'],
  ['Progress.ready:', 'Progress.more: number\nProgress.ready:', 'Progress.more is new, so it must be optional'],
])('changing %j to %j is caught', ([from, to, problem]) => {
  const changed = parseFields(formatFields(current).replace(from, to));
  expect(incompatibilities(current, changed)).toContain(problem);
});

test.for(KINDS)('the kind %s has a workflow type of its name', (kind) => {
  expect(current.has(`workflow.${kind}`)).toBe(true);
});

test('signals, queries, updates and failure types keep their names', () => {
  const definitions = Object.values<any>(messages).filter((value) => value.type && value.name);
  expect(definitions.map(({ type, name }) => `${type} ${name}`).sort()).toEqual([
    'query ping',
    'query status',
    'query status',
    'query status',
    'signal cancel',
    'signal dismiss',
    'signal displace',
    'signal migrate',
    'signal migrate',
    'signal observed',
    'signal recover',
    'signal recover',
    'signal release',
    'signal report',
    'signal retry',
    'signal supersede',
    'update adopt',
    'update claim',
    'update follow',
    'update forget',
    'update refresh',
    'update submit',
  ]);
  const failureTypes = Object.values(messages).filter((value) => typeof value === 'string');
  expect(failureTypes.sort()).toEqual(['LookFirst', 'MigrateFirst', 'NotStopped', 'Refused', 'Undelivered']);
});

test('task queues, search attributes, workflow ids and tokens keep their form', () => {
  expect([names.TASK_QUEUE, names.WATCH_QUEUE]).toEqual(['dogwatch', 'dogwatch-watch']);
  expect(Object.values(names.ATTRIBUTES).map(({ name, type }) => `${name} ${type}`)).toEqual([
    'DogwatchTenant KEYWORD',
    'DogwatchCluster KEYWORD',
    'DogwatchKind KEYWORD',
    'DogwatchStatus KEYWORD',
  ]);
  expect([names.HEALTH_ATTRIBUTE.name, names.SYNC_WORKFLOW_ID]).toEqual(['DogwatchHealth', 'dogwatch-sync']);
  expect(names.CORE_ATTRIBUTE.name).toBe('DogwatchCore');
  expect([names.DEFAULT_TENANT, names.ABSENT]).toEqual(['default', 'absent']);
  const event: any = { tenant: 'acme', operation: { id: 'ID' }, event: { sequence: 3, status: 'error' } };
  expect([
    names.clusterWorkflowId('acme', 'shop'),
    names.operationWorkflowId('acme', 'ID'),
    names.keyWorkflowId('acme', 'HASH'),
    names.webhookWorkflowId(event),
    names.stateFolderWorkflowId('main'),
    names.ownershipWorkflowId('main', 'HASH'),
    names.PROBE_WORKFLOW_ID,
    tokenOf({ id: 'ID', attempt: 2 }),
  ]).toEqual([
    'acme:cluster:shop',
    'acme:operation:ID',
    'acme:key:HASH',
    'acme:webhook:ID-3-error',
    'dogwatch-home:main',
    'dogwatch-ownership:main:HASH',
    'dogwatch-probe',
    'ID-2',
  ]);
});

test('the Cluster API core keeps the names that it leaves on objects', () => {
  expect([CLUSTER_ID, TENANT, NAME, UNFINISHED, LEASE]).toEqual([
    'dogwatch.dev/cluster-id',
    'dogwatch.dev/tenant',
    'dogwatch.dev/name',
    'dogwatch.dev/restarting',
    'dogwatch-spent-tokens',
  ]);
  expect(spentTokensAnnotation(null, 'ID-1')).toEqual({ 'dogwatch.dev/spent-tokens': 'ID-1' });
  expect(objectName({ tenant: 'acme', name: 'shop' })).toBe('shop-d56a00ba4b34');
});
