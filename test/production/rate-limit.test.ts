import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/config/config.js';
import { createClusterService } from '../../src/service/temporal-service.js';
import { createClient } from '../../src/temporal/connect.js';
import { eventually } from '../support/api.js';
import { createPostgresTemporal } from '../support/temporal-postgres/server.js';

// A call that is still being retried at its deadline ends as a timeout, so only an answer in time can name the limit.
test("reads and writes that Temporal rate-limits are answered before their deadline, with the limit's name", async () => {
  const temporal = await createPostgresTemporal({ 'frontend.namespaceRPS': 1 });
  onTestFinished(() => temporal.close());
  await temporal.start();
  const client = createClient({ namespace: 'default', connectionOptions: { address: temporal.address } });
  const service = createClusterService({ client, policy: (await loadConfig(undefined)).policy });
  const caller = { tenant: 'default' };
  const read = () => service.run(caller, randomUUID());
  await eventually(() => expect(read()).rejects.toThrow('There is no such operation.'));

  const messagesOf = (length: number, call: (index: number) => Promise<unknown>) =>
    Promise.all(Array.from({ length }, (_, index) => call(index).catch((error) => error.message)));
  const answers = await Promise.all([
    messagesOf(30, read),
    messagesOf(12, (index) => service.submit(caller, `c${index}`, { kind: 'delete' })),
  ]);
  for (const messages of answers) {
    expect(messages).toContain('Temporal is at one of its limits: namespace rate limit exceeded. Try again.');
  }
});
