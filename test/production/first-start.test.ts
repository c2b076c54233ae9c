// The first start in a namespace, where each of Temporal's services learns of the search attributes by itself.
import { defaultPayloadConverter } from '@temporalio/common';
import { afterAll, expect, test } from 'vitest';
import { prepareNamespace } from '../../src/temporal/namespace.js';
import { ATTRIBUTES, TASK_QUEUE } from '../../src/workflows/definitions/names.js';
import { eventually } from '../support/api.js';
import { temporalClient } from '../support/temporal-client.js';
import { createPostgresTemporal } from '../support/temporal-postgres/server.js';
import { createNamespace } from '../support/temporal-server.js';

const UPSERT_SEARCH_ATTRIBUTES = 13;

// The frontend learns at once, and the history service within its usual 2 s.
const temporal = await createPostgresTemporal(
  { 'system.namespaceCacheRefreshInterval': '50ms' },
  { historyApart: true },
);
afterAll(() => temporal.close());
await temporal.start();

test('a workflow can set the search attributes as soon as the namespace is prepared', async () => {
  for (let round = 0; round < 3; round++) {
    const namespace = await createNamespace(temporal.address);
    const client = temporalClient(temporal.address, namespace);
    // This puts the namespace, still without the attributes, into the history service's cache.
    await eventually(() =>
      client.workflow.start('early', { workflowId: 'early', taskQueue: TASK_QUEUE, workflowTaskTimeout: '2m' }),
    );
    const { workflowService } = client;
    const { taskToken } = await client.withDeadline(Date.now() + 60_000, () =>
      workflowService.pollWorkflowTaskQueue({ namespace, taskQueue: { name: TASK_QUEUE } }),
    );

    await prepareNamespace(client);
    const indexedFields = { [ATTRIBUTES.status.name]: defaultPayloadConverter.toPayload('running') };
    const upsert = { upsertWorkflowSearchAttributesCommandAttributes: { searchAttributes: { indexedFields } } };
    const commands = [{ commandType: UPSERT_SEARCH_ATTRIBUTES, ...upsert }];
    await workflowService.respondWorkflowTaskCompleted({ namespace, taskToken, commands });
    const { typedSearchAttributes } = await client.workflow.getHandle('early').describe();
    expect(typedSearchAttributes.get(ATTRIBUTES.status)).toBe('running');
  }
});
