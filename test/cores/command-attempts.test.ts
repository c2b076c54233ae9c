// Each token runs once, two attempts never run at once, and a stop ends an attempt.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { findProcess, thisHost } from '../../src/cores/command/processes.js';
import { eventually } from '../support/api.js';
import { createContext, useFolder } from './command-context.js';

const dir = await useFolder();
const ended = (pid: number) => eventually(async () => expect(await findProcess(pid)).toBeUndefined());
const waitsFor = (context, token: string) =>
  eventually(async () =>
    expect((await context.observe()).message).toBe(`Waiting for the earlier attempt ${token} to end.`),
  );

/** Starts "a", and kills its supervisor. */
async function orphan(settings = {}, parameters = {}) {
  const context = createContext(dir, settings);
  await context.start('a', { hold: true, ...parameters });
  const { pid, parent } = await context.waitForBegin('a');
  await eventually(() => readFile(context.record('a', 'program')));
  process.kill(parent, 'SIGKILL');
  await ended(parent);
  return { context, pid };
}

/** Writes the records of an attempt "a" that this supervisor began on another host, or long ago. */
async function withRecordedAttempt(supervisor: object, host = {}) {
  const context = createContext(dir, { stopGrace: '1ms' });
  const files = {
    [context.record('a', 'claim')]: { host: { ...(await thisHost()), ...host }, supervisor },
    [join(context.dir, 'turns/1')]: 'a',
  };
  for (const [path, value] of Object.entries(files)) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, JSON.stringify(value));
  }
  return context;
}

/** Starts a process that leads a session, as a supervisor does, but has nothing to do with Dogwatch. */
async function unrelatedProcess(onTestFinished) {
  const child = execa('sleep', ['600'], { detached: true, reject: false });
  onTestFinished(() => void child.kill());
  return (await findProcess(child.pid!))!;
}

describe.concurrent('attempts on one cluster', () => {
  test('a token that is started five times at once runs once', async () => {
    const context = createContext(dir);
    await Promise.all([1, 2, 3, 4, 5].map(() => context.start('a')));
    await context.waitForSupervisors();
    expect(await context.events()).toEqual(['begin a', 'end a']);
  });

  test('five tokens that are started at once run one after another', async () => {
    const context = createContext(dir, { start: ['sh', '-c', 'echo + >>events; sleep 0.2; echo - >>events'] });
    await Promise.all([...'abcde'].map((token) => context.start(token)));
    await context.waitForSupervisors();
    expect((await context.events()).join('')).toBe('+-'.repeat(5));
  });

  test('an attempt that is stopped while it waits never starts, and later attempts still wait', async () => {
    const context = createContext(dir);
    await context.start('a', { hold: true });
    await context.start('b');
    await context.stop('b');
    await context.start('c');
    await waitsFor(context, 'a');
    await context.release('a');
    await context.until('c', 'matches');
    expect(await context.events()).toEqual(['begin a', 'end a', 'begin c', 'end c']);
  });

  test.for([{ kind: 'delete' }, { attempt: 2 }] as const)(
    'a job with %j stops the attempt ahead of it',
    async (more) => {
      const context = createContext(dir);
      await context.start('a', { hold: true });
      await context.waitForBegin('a');
      await context.start('b', {}, more);
      await context.waitForSupervisors();
      expect(await context.events()).toEqual(['begin a', 'interrupt a', 'begin b', 'end b']);
    },
  );

  test('a daemon that is left after a clean exit does not block the next attempt', async ({ onTestFinished }) => {
    const context = createContext(dir, { start: ['sh', '-c', 'sleep 600 & echo $! >>events'] });
    onTestFinished(async () => (await context.events()).forEach((pid) => process.kill(Number(pid))));
    await context.start('a');
    await context.start('b');
    await context.waitForSupervisors();
    await context.stop('a');
    expect(await context.events()).toHaveLength(2);
    for (const pid of await context.events()) expect(await findProcess(Number(pid))).toBeDefined();
  });
});

describe.concurrent('a stop', () => {
  test('interrupts once, however often it is called, and waits', async () => {
    const context = createContext(dir);
    await context.start('a', { hold: true, ignoreSigint: true });
    await context.waitForBegin('a');
    const stops = [context.stop('a'), context.stop('a')];
    await eventually(async () => expect(await context.events()).toContain('interrupt a'));
    await expect(context.stop('a', 700)).rejects.toThrow('It is given 5 min before it is killed');
    await context.release('a');
    await Promise.all(stops);
    expect(await context.events()).toEqual(['begin a', 'interrupt a', 'end a']);
  });

  test('reaches the program behind a wrapper script, and kills it after stopGrace', async () => {
    const program = fileURLToPath(new URL('command-program.mjs', import.meta.url));
    const context = createContext(dir, {
      start: ['sh', '-c', '"$@"; true', 'sh', process.execPath, program, 'start'],
      stopGrace: '2s',
    });
    await context.start('a', { hold: true, ignoreSigint: true });
    const { pid } = await context.waitForBegin('a');
    await context.stop('a');
    expect(await findProcess(pid)).toBeUndefined();
    expect(await context.events()).toEqual(['begin a', 'interrupt a']);
    expect((await context.observe())?.failure).toBeUndefined();
  });
});

describe.concurrent('when the supervisor is killed', () => {
  test('its program runs on, and the next attempt waits for it', async () => {
    const { context } = await orphan();
    await context.start('a');
    await context.start('b');
    await waitsFor(context, 'a');
    await context.release('a');
    await context.until('b', 'matches');
    expect(await context.events()).toEqual(['begin a', 'end a', 'begin b', 'end b']);
  });

  test('a stop still interrupts once and then kills', async () => {
    const { context, pid } = await orphan({ stopGrace: '2s' }, { ignoreSigint: true });
    await Promise.all([context.stop('a'), context.stop('a')]);
    expect(await findProcess(pid)).toBeUndefined();
    expect(await context.events()).toEqual(['begin a', 'interrupt a']);
  });

  test('the unknown exit is a failure, which a resync can correct', async () => {
    const { context } = await orphan();
    expect((await context.judge('a')).verdict).toBe('unfinished');
    await context.release('a');
    expect((await context.until('a', 'failed')).reason.code).toBe('supervisor-lost');
    expect((await context.judge('a', true)).verdict).toBe('matches');
  });
});

describe.concurrent("a process that may be someone else's is never signaled", () => {
  test('with a reused id, the attempt is over', async ({ onTestFinished }) => {
    const other = await unrelatedProcess(onTestFinished);
    await (await withRecordedAttempt({ ...other, started: 'earlier' })).stop('a');
    expect(await findProcess(other.pid)).toEqual(other);
  });

  test('after a reboot, the attempt has failed', async ({ onTestFinished }) => {
    const other = await unrelatedProcess(onTestFinished);
    const context = await withRecordedAttempt(other, { boot: 'earlier' });
    expect((await context.observe())?.failure).toMatchObject({ token: 'a', code: 'supervisor-lost' });
    await context.stop('a');
    expect(await findProcess(other.pid)).toEqual(other);
  });

  test('in a session without a leader or a known member, the attempt may still run', async ({ onTestFinished }) => {
    const leader = execa('sh', ['-c', 'sleep 600 >/dev/null 2>&1 & echo $!'], { detached: true });
    const pid = Number((await leader).stdout);
    onTestFinished(() => void process.kill(pid));
    const context = await withRecordedAttempt({ pid: leader.pid, started: 'earlier' });
    await expect(context.stop('a', 500)).rejects.toThrow(`process ${pid} may belong to it`);
    expect(await findProcess(pid)).toBeDefined();
  });

  test('on another host, the attempt blocks the cluster until an operator says that it is over', async () => {
    const context = await withRecordedAttempt({ pid: 2 ** 30, started: '1' }, { name: 'far', space: 'far' });
    const over = context.record('a', 'over');
    await expect(context.stop('a', 500)).rejects.toThrow(new RegExp(`host far.*create the file ${over}`));
    await context.start('b', {}, { attempt: 2 });
    await waitsFor(context, 'a');
    expect(await context.events()).toEqual([]);
    await writeFile(over, '');
    await context.stop('a');
    await context.until('b', 'matches');
  });
});
