import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CoreDenied } from '../../src/cores/core.js';
import { withRedaction } from '../../src/cores/redaction.js';
import { LIMITS } from '../../src/rule/limits.js';
import { eventually } from '../support/api.js';
import { call, createContext, openCore, useFolder } from './command-context.js';

const dir = await useFolder();
const UNTIL_RELEASED = 'while [ ! -e a.go ]; do sleep 0.05; done';
const attempt = (token: string) => ({ token, kind: 'provision' as const, groups: ['web'], current: true });
process.env.CLOUD_KEY = 'hunter2-of-the-cloud';

/** The log is read through a second core on the same folder, as the API reads it. */
async function running(script: string) {
  const settings = { start: ['sh', '-c', script], env: ['CLOUD_KEY'] };
  const context = createContext(dir, settings);
  await context.start('a');
  const log = (token = 'a') => withRedaction(openCore(dir, settings)).logs!(context.cluster, attempt(token), call());
  return { ...context, log, shows: (text: string) => eventually(async () => expect(await log()).toBe(text)) };
}

describe.concurrent("a command core's log", () => {
  test('has stdout and stderr while the program runs, even a question with no newline', async () => {
    const context = await running(`echo out; echo err >&2; printf 'Enter a value: '; ${UNTIL_RELEASED}; echo yes`);
    await context.shows('out\nerr\nEnter a value: ');
    await context.release('a');
    await context.shows('out\nerr\nEnter a value: yes\n');
    expect(await context.log('unknown')).toBeNull();
  });

  test('has no configured secret, also if it is colored or only half written', async () => {
    const colored = String.raw`printf 'hunter2\033[1m-of-the-cloud\033[0m\n'`;
    const context = await running(`${colored}; printf 'key hunter2-of'; ${UNTIL_RELEASED}; echo -the-cloud`);
    await context.shows('[CLOUD_KEY]\nkey ');
    await context.release('a');
    await context.shows('[CLOUD_KEY]\nkey [CLOUD_KEY]\n');
  });

  test("needs no secret in the API, unless the attempt's supervisor is of 0.1 and kept no redacted copy", async () => {
    const read = (value: string) => {
      process.env.ROTATED = value;
      return openCore(dir, { env: ['ROTATED'] }).logs!(context.cluster, attempt('a'), call());
    };
    process.env.ROTATED = 'old-value';
    const context = createContext(dir, { start: ['sh', '-c', 'echo $ROTATED'], env: ['ROTATED'] });
    await context.start('a');
    await context.waitForSupervisors();
    expect([await read(''), await read('new-value')]).toEqual(['[ROTATED]\n', '[ROTATED]\n']);
    await rm(context.record('a', 'output.log.redacted'));
    expect(await read('old-value')).toBe('[ROTATED]\n');
    await expect(read('')).rejects.toThrow(/no value for ROTATED, so it cannot redact/);
  });

  test('is still full after its file was trimmed', async () => {
    const context = await running('seq 1 400000');
    await context.waitForSupervisors();
    const log = (await context.log())!;
    expect(log.length).toBeGreaterThan(LIMITS.logBytes - 10);
    expect(log.length).toBeLessThanOrEqual(LIMITS.logBytes);
    expect(log).toMatch(/^3\d{5}\n[^]*\n400000\n$/);
  });

  test('says so if the program printed nothing, or its output was removed', async () => {
    const context = await running('true');
    await context.shows('The start program printed nothing.\n');
    await context.waitForSupervisors();
    await Promise.all(['output.log', 'output.log.redacted'].map((name) => rm(context.record('a', name))));
    expect(await context.log()).toMatch(/^The output is gone\. .* last 10 attempts/);
  });

  test('is refused by an API that does not share the state folder, and empty before a start', async () => {
    const { core, cluster } = createContext(join(dir, 'elsewhere'));
    const refused = core.logs!(cluster, attempt('a'), call());
    await expect(refused).rejects.toThrow(CoreDenied);
    await expect(refused).rejects.toThrow(/this API does not share it.*stateDir/);
    await core.stateFolderId!();
    expect(await core.logs!(cluster, attempt('a'), call())).toBeNull();
  });
});
