import { chmod, mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { commandSchema } from '../../src/cores/command/config.js';
import { redact } from '../../src/cores/command/messages.js';
import { findProcess } from '../../src/cores/command/processes.js';
import { FailedWithoutFacts, type Job } from '../../src/cores/core.js';
import { judge } from '../../src/rule/judge.js';
import { eventually } from '../support/api.js';
import { describeContract } from '../support/contract.js';
import { call, createContext, openCore, useFolder } from './command-context.js';

const dir = await useFolder();
const sh = (script: string) => ['sh', '-c', script];
process.env.CLOUD_KEY = 'hunter2-"quoted"';
process.env.NOT_NAMED = 'private';

describeContract('a command core with only start and observe', () => ({ core: openCore(dir) }), { features: ['logs'] });

describe.concurrent('a start', () => {
  test('gets the job on stdin, its arguments without shell expansion, and only the named environment', async () => {
    const context = createContext(dir, { env: ['CLOUD_KEY'] });
    await context.start('a', { region: '$(id)' });
    const { input, env } = await context.waitForBegin('a');
    const { cluster, ...job } = context.job('a', { region: '$(id)' });
    expect(input).toEqual({ ...cluster, ...job });
    const names = Object.keys(env).filter((name) => !name.startsWith('__CF'));
    expect(names.sort()).toEqual(['CLOUD_KEY', 'HOME', 'PATH']);
    expect(await createContext(dir, { kubeconfig: ['echo', '$HOME;', '*'] }).core.kubeconfig!(cluster, call())).toBe(
      '$HOME; *\n',
    );
  });

  test.for<Partial<Job>>([
    { kind: 'scale', change: { web: { min: 1, max: 9, autoscaled: false, parameters: { machine: 'large' } } } },
    { kind: 'scale', groups: { web: 0 }, remove: ['web'] },
    { kind: 'upgrade', groups: {}, version: 'v1.35.0' },
  ])('gets %j, with `groups` last', async (fields) => {
    const context = createContext(dir);
    await context.start('a', { idle: true }, fields);
    const { input } = await context.waitForBegin('a');
    expect(input).toMatchObject(fields);
    expect(Object.keys(input).at(-1)).toBe('groups');
  });

  test.for([
    [0, 'matches'],
    [3, 'failed'],
  ] as const)('of a change that moves no count is judged only by its exit with %d', async ([exit, end]) => {
    const item = { ready: true, groups: { web: { ready: 3, total: 3, min: 0, max: 9 } } };
    const context = createContext(dir, { observe: ['echo', JSON.stringify(item)] });
    const settings = { min: 0, max: 9, autoscaled: false };
    const goal = { kind: 'scale', token: 'a', target: { web: 3 }, change: { action: 'change', ...settings } } as const;
    const verdict = async (resync = false) => judge(await context.observe(resync), goal, resync).verdict;
    await context.start('a', { hold: true, exit }, { kind: 'scale', change: { web: settings } });
    expect(await verdict()).toBe('unfinished');
    await context.waitForBegin('a');
    expect(await verdict()).toBe('unfinished');
    await context.release('a');
    await context.waitForSupervisors();
    expect([await verdict(), await verdict(true)]).toEqual([end, end]);
  });

  test('whose supervisor ended between its claim and the queue is refused when it is repeated', async () => {
    const context = createContext(dir);
    await context.start('a');
    await context.waitForSupervisors();
    await rm(join(context.dir, 'turns/1'));
    await expect(context.start('a')).rejects.toMatchObject({ code: 'supervisor-lost' });
  });

  test('that exits with 0 and built nothing is neither done nor failed', async () => {
    const context = createContext(dir);
    await context.start('a', { idle: true });
    await context.waitForSupervisors();
    expect(await context.events()).toEqual(['begin a', 'end a']);
    expect(await context.observe()).toBeNull();
  });

  test('that still runs shows its counts but is not done, except to a resync', async () => {
    const context = createContext(dir);
    await context.start('a', { hold: true, exit: 3 });
    await eventually(async () => expect((await context.judge('a', true)).verdict).toBe('matches'));
    const progress = { ready: 3, message: 'The start program is running.' };
    expect(await context.judge('a')).toMatchObject({ verdict: 'unfinished', progress });
    await context.release('a');
    expect((await context.until('a', 'failed')).reason.code).toBe('exit-3');
    expect((await context.judge('a', true)).verdict).toBe('matches');
  });

  test('that fails gives the end of its output, without secrets or colours, even if observe fails too', async () => {
    const script = 'seq 1000000; printf "\\033[31mquota exceeded\\033[0m for %s\\n" "$CLOUD_KEY" >&2; exit 1';
    const context = createContext(dir, { start: sh(script), observe: ['false'], env: ['CLOUD_KEY'] });
    await context.start('a');
    await context.waitForSupervisors();
    const error = await context.observe().catch((error) => error);
    expect(error).toBeInstanceOf(FailedWithoutFacts);
    const reason = error.failure;
    expect(reason).toMatchObject({ token: 'a', code: 'exit-1' });
    expect(reason.message).toMatch(/^The start program exited with 1: ….*\nquota exceeded for \[CLOUD_KEY]$/s);
    expect(reason.message.length).toBeLessThan(1600);
    expect((await stat(context.record('a', 'output.log'))).size).toBeLessThanOrEqual(2 ** 20);
    await expect(context.observe(true)).rejects.toThrow('The observe program exited with 1.');
  });

  test('that fails with nothing built leaves the cluster absent, with the failure', async () => {
    const context = createContext(dir);
    await context.start('a', { idle: true, exit: 3 });
    await context.waitForSupervisors();
    const rolledBack = { absent: true, failure: { token: 'a', code: 'exit-3', message: expect.any(String) } };
    expect([await context.observe(), await context.observe(true)]).toEqual([rolledBack, rolledBack]);
  });

  test('that fails shows no part of a credential, even where its output is truncated', async () => {
    const script = 'echo "join --token abcdef.0123456789abcdef"; printf "%01485d" 0; exit 1';
    const context = createContext(dir, { start: sh(script) });
    await context.start('a');
    await context.waitForSupervisors();
    expect((await context.observe())?.failure?.message).toMatch(/\[redacted]\n0+$/);
  });

  test('that still runs while observe fails gives no counts', async () => {
    const context = createContext(dir, { observe: ['false'] });
    await context.start('a', { hold: true });
    await context.waitForBegin('a');
    await expect(context.observe()).rejects.toThrow('The start program is running. The observe program exited with 1.');
    await context.stop('a');
  });

  test('has its log trimmed while it runs', async () => {
    const context = createContext(dir, { start: sh('seq 1000000; touch printed; exec sleep 600') });
    await context.start('a');
    await eventually(async () => {
      await stat(join(context.dir, 'work/printed'));
      expect((await stat(context.record('a', 'output.log'))).size).toBeLessThanOrEqual(2 ** 20);
    });
    await context.stop('a');
  });

  test('whose program is missing fails, and names it', async () => {
    const context = createContext(dir, { start: ['./nothing.sh'] });
    await context.start('a');
    await context.waitForSupervisors();
    expect((await context.observe())?.failure?.message).toContain(`${dir}/nothing.sh could not be run: ENOENT`);
  });

  test.for(['/bin/sh', '/usr/bin/env sh'])('whose script has CRLF after #!%s fails, and says so', async (line) => {
    const script = join(dir, `crlf-${line.length}.sh`);
    await writeFile(script, `#!${line}\r\ntrue\r\n`, { mode: 0o755 });
    const context = createContext(dir, { start: [script] });
    await context.start('a');
    await context.waitForSupervisors();
    expect((await context.observe())?.failure).toEqual({
      token: 'a',
      code: 'not-run',
      message: expect.stringContaining('its first line ends in CRLF'),
    });
  });

  test('with an id or a token of dots stays in its folder', async () => {
    const root = join(dir, 'dots');
    const context = createContext(root, { start: ['true'] });
    await context.start('..', {}, { cluster: { ...context.cluster, id: '..' } });
    expect(await readdir(join(root, 'cores/main/clusters/%2E./attempts'))).toEqual(['%2E.']);
  });
});

describe.concurrent('observe', () => {
  test.for([
    ['true', 'printed nothing'],
    [
      'echo "$CLOUD_KEY"',
      /printed something other than JSON\. It must print the facts, or null for an absent cluster\.$/,
    ],
    ['echo \'{"ready": "yes"}\'', 'malformed: ready'],
    ['echo null; echo "bad key $CLOUD_KEY" >&2; exit 2', 'exited with 2: bad key [CLOUD_KEY]'],
    ['yes', 'more than 1 MiB'],
  ] as const)('that runs `%s` throws an error', async ([script, message]) => {
    await expect(createContext(dir, { observe: sh(script), env: ['CLOUD_KEY'] }).observe()).rejects.toThrow(message);
  });

  test('gets the cluster on stdin, and may print a BOM and CRLF', async () => {
    const facts = { ready: true, groups: { web: { ready: 2, total: 3 } } };
    const printed = `\uFEFF${JSON.stringify(facts, null, 2)}\n`.replaceAll('\n', '\r\n');
    const context = createContext(dir, { observe: [...sh('cat >input; printf %s "$0"'), printed] });
    expect(await context.observe(true)).toEqual(facts);
    expect(JSON.parse(await readFile(join(context.dir, 'work/input'), 'utf8'))).toEqual({
      ...context.cluster,
      resync: true,
    });
  });

  test('passes on every fact but `running`, without secrets', async () => {
    const groups = { web: { ready: 2, total: 3, desired: 3, min: 1, max: 5 } };
    const facts = (message) => ({
      ready: true,
      groups,
      version: 'v1.34.3',
      failures: [{ token: 'a', code: 'x', message }],
    });
    const printed = JSON.stringify({ ...facts(process.env.CLOUD_KEY), running: ['a'] });
    const context = createContext(dir, { observe: ['printf', '%s', printed], env: ['CLOUD_KEY'] });
    expect(await context.observe()).toEqual(facts('[CLOUD_KEY]'));
  });

  test('that hangs is killed with its children', async () => {
    const context = createContext(dir, { observe: sh('sleep 600 & echo $! >pid; wait'), observeTimeout: '2s' });
    await expect(context.observe()).rejects.toThrow('did not finish within 2 s');
    const pid = Number(await readFile(join(context.dir, 'work/pid'), 'utf8'));
    await eventually(async () => expect(await findProcess(pid)).toBeUndefined());
  });

  test('runs at most maxObserves at once, and not for a caller that gave up', async () => {
    const context = createContext(dir, {
      observe: sh('echo + >>events; sleep 0.2; echo - >>events; echo null'),
      maxObserves: 1,
    });
    const observations = [context.observe(), context.observe(), context.observe()];
    await expect(
      context.core.observe(context.cluster, { resync: false, signal: AbortSignal.abort() }),
    ).rejects.toThrow();
    await Promise.all(observations);
    expect((await context.events()).join('')).toBe('+-+-+-');
  });
});

describe('the setup', () => {
  test('has one id for each state folder, even when several cores ask at once', async () => {
    const ids = await Promise.all([1, 2, 3].map(() => openCore(dir, { stateDir: 'shared' }).stateFolderId!()));
    expect(new Set(ids).size).toBe(1);
    expect(await openCore(dir, { stateDir: 'other' }).stateFolderId!()).not.toBe(ids[0]);
  });

  test('is refused at once when a named variable is missing, though not when it is empty', () => {
    process.env.LEFT_EMPTY = '';
    expect(() => openCore(dir, { env: ['LEFT_EMPTY', 'NEVER_SET'] })).toThrow(
      'cores.main.env: the environment lacks NEVER_SET.',
    );
  });

  test('is checked without a write, and each error says how to fix it', async () => {
    const root = join(dir, 'check');
    await mkdir(root);
    await writeFile(join(root, 'apply.sh'), '#!/bin/sh\n');
    const check = (settings) => openCore(root, { start: ['./apply.sh'], ...settings }).check(call());
    await expect(check({})).rejects.toThrow('chmod +x');
    await chmod(join(root, 'apply.sh'), 0o755);
    await expect(check({ kubeconfig: ['apply.sh'] })).rejects.toThrow('write ./apply.sh');
    await expect(check({ stateDir: 'apply.sh' })).rejects.toThrow('not a folder');
    expect(await check({})).toContain(join(root, 'cores/main'));
    expect(await readdir(root)).toEqual(['apply.sh']);
  });

  test.for([
    { start: './apply.sh --fast' },
    { start: [] },
    { env: ['A=b'] },
    { observeTimeout: '2m' },
    { shell: true },
  ])('refuses %j', (invalid) => {
    const config = { type: 'command', start: ['a'], observe: ['b'] };
    expect(commandSchema.parse(config).stopGrace).toBe(300_000);
    expect(commandSchema.safeParse({ ...config, ...invalid }).success).toBe(false);
  });

  test('redacts a secret in each encoding and line by line, but not a very short value', () => {
    const secrets = { KEY: 'a"b/c', LONG: 'a"b/c-more', PEM: 'first line\r\nsecond line\n', DEBUG: '1' };
    expect(redact('a"b/c a\\"b/c a%22b%2Fc a"b/c-more | second line | 1', secrets)).toBe(
      '[KEY] [KEY] [KEY] [LONG] | [PEM] | 1',
    );
  });
});
