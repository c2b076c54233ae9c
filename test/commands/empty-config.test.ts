import { writeFile } from 'node:fs/promises';
import { afterAll, expect, test } from 'vitest';
import { eventually } from '../support/api.js';
import { createStack } from '../support/stack.js';

const WARNING = /config\.yaml is empty, so Dogwatch uses the SIMULATED core/;

// Temporal is not started, because the warning must come before anything that can fail or wait.
const stack = await createStack({ env: { DOGWATCH_LOG_LEVEL: 'warn' } });
afterAll(() => stack.close());
await writeFile(stack.configFile, '# The export failed.\n');

test.for(['api', 'worker'] as const)('%s logs a warning about an empty config file', async (command) => {
  stack[command].start();
  await eventually(() => expect(stack[command].output).toMatch(new RegExp(`"level":40.*${WARNING.source}`)));
  await stack[command].kill();
});

test('check warns about an empty config file', async () => {
  const check = stack.dogwatch('check');
  check.start();
  await eventually(() => expect(check.output).toMatch(new RegExp(`^WARN {2}config: .*${WARNING.source}`)));
});
