// Once per token, never two at once, and how an attempt is stopped.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { findProcess, thisHost } from '../../src/cores/command/processes.js';
import { eventually } from '../support/api.js';
import { bench, useFolder } from './command-context.js';

const dir = await useFolder();
const ended = (pid: number) => eventually(async () => expect(await findProcess(pid)).toBeUndefined());
const waitsFor = (it, token: string) =>
  eventually(async () => expect((await it.observe()).message).toBe(`Waiting for the earlier attempt ${token} to end.`));

/** Starts "a", and kills its supervisor. */
async function orphan(settings = {}, parameters = {}) {
  const it = bench(dir, settings);
  await it.start('a', { hold: true, ...parameters });
  const { pid, parent } = await it.begun('a');
  await eventually(() => readFile(it.record('a', 'program')));
  process.kill(parent, 'SIGKILL');
  await ended(parent);
  return { it, pid };
}

/** The records of an attempt "a" that began elsewhere, or long ago, under this supervisor. */
async function recorded(supervisor: object, host = {}) {
  const it = bench(dir, { stopGrace: '1ms' });
  const files = {
    [it.record('a', 'claim')]: { host: { ...(await thisHost()), ...host }, supervisor },
    [join(it.dir, 'turns/1')]: 'a',
  };
  for (const [path, value] of Object.entries(files)) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, JSON.stringify(value));
  }
  return it;
}

/** A process that leads a session, like a supervisor, and is none of Dogwatch's business. */
async function bystander(onTestFinished) {
  const child = execa('sleep', ['600'], { detached: true, reject: false });
  onTestFinished(() => void child.kill());
  return (await findProcess(child.pid!))!;
}

describe.concurrent('attempts on one cluster', () => {
  test('a token that is started five times at once runs once', async () => {
    const it = bench(dir);
    await Promise.all([1, 2, 3, 4, 5].map(() => it.start('a')));
    await it.settled();
    expect(await it.diary()).toEqual(['begin a', 'end a']);
  });

  test('five tokens that are started at once run one after another', async () => {
    const it = bench(dir, { start: ['sh', '-c', 'echo + >>diary; sleep 0.2; echo - >>diary'] });
    await Promise.all([...'abcde'].map((token) => it.start(token)));
    await it.settled();
    expect((await it.diary()).join('')).toBe('+-'.repeat(5));
  });

  test('one that is stopped while it waits never starts, and lets nobody jump the queue', async () => {
    const it = bench(dir);
    await it.start('a', { hold: true });
    await it.start('b');
    await it.stop('b');
    await it.start('c');
    await waitsFor(it, 'a');
    await it.release('a');
    await it.until('c', 'matches');
    expect(await it.diary()).toEqual(['begin a', 'end a', 'begin c', 'end c']);
  });

  test.for([{ kind: 'delete' }, { attempt: 2 }] as const)('one with %j stops the one in its way', async (more) => {
    const it = bench(dir);
    await it.start('a', { hold: true });
    await it.begun('a');
    await it.start('b', {}, more);
    await it.settled();
    expect(await it.diary()).toEqual(['begin a', 'interrupt a', 'begin b', 'end b']);
  });

  test('a daemon that a clean exit leaves holds nothing up', async ({ onTestFinished }) => {
    const it = bench(dir, { start: ['sh', '-c', 'sleep 600 & echo $! >>diary'] });
    onTestFinished(async () => (await it.diary()).forEach((pid) => process.kill(Number(pid))));
    await it.start('a');
    await it.start('b');
    await it.settled();
    await it.stop('a');
    expect(await it.diary()).toHaveLength(2);
    for (const pid of await it.diary()) expect(await findProcess(Number(pid))).toBeDefined();
  });
});

describe.concurrent('a stop', () => {
  test('interrupts once, however often it is called, and waits', async () => {
    const it = bench(dir);
    await it.start('a', { hold: true, stubborn: true });
    await it.begun('a');
    const stops = [it.stop('a'), it.stop('a')];
    await eventually(async () => expect(await it.diary()).toContain('interrupt a'));
    await expect(it.stop('a', 700)).rejects.toThrow('It is given 5 min before it is killed');
    await it.release('a');
    await Promise.all(stops);
    expect(await it.diary()).toEqual(['begin a', 'interrupt a', 'end a']);
  });

  test('reaches the program behind a wrapper script, and kills it after the grace', async () => {
    const program = fileURLToPath(new URL('command-program.mjs', import.meta.url));
    const it = bench(dir, {
      start: ['sh', '-c', '"$@"; true', 'sh', process.execPath, program, 'start'],
      stopGrace: '2s',
    });
    await it.start('a', { hold: true, stubborn: true });
    const { pid } = await it.begun('a');
    await it.stop('a');
    expect(await findProcess(pid)).toBeUndefined();
    expect(await it.diary()).toEqual(['begin a', 'interrupt a']);
    expect((await it.observe())?.failure).toBeUndefined();
  });
});

describe.concurrent('when the supervisor is killed', () => {
  test('its program runs on, and the next attempt waits for it', async () => {
    const { it } = await orphan();
    await it.start('a');
    await it.start('b');
    await waitsFor(it, 'a');
    await it.release('a');
    await it.until('b', 'matches');
    expect(await it.diary()).toEqual(['begin a', 'end a', 'begin b', 'end b']);
  });

  test('a stop still interrupts once and then kills', async () => {
    const { it, pid } = await orphan({ stopGrace: '2s' }, { stubborn: true });
    await Promise.all([it.stop('a'), it.stop('a')]);
    expect(await findProcess(pid)).toBeUndefined();
    expect(await it.diary()).toEqual(['begin a', 'interrupt a']);
  });

  test('the unknown exit is a failure, which a resync can mend', async () => {
    const { it } = await orphan();
    expect((await it.reading('a')).verdict).toBe('unfinished');
    await it.release('a');
    expect((await it.until('a', 'failed')).reason.code).toBe('supervisor-lost');
    expect((await it.reading('a', true)).verdict).toBe('matches');
  });
});

describe.concurrent("a process that may be someone else's is never signaled", () => {
  test('with a reused id, the attempt is over', async ({ onTestFinished }) => {
    const other = await bystander(onTestFinished);
    await (await recorded({ ...other, started: 'earlier' })).stop('a');
    expect(await findProcess(other.pid)).toEqual(other);
  });

  test('after a reboot, the attempt has failed', async ({ onTestFinished }) => {
    const other = await bystander(onTestFinished);
    const it = await recorded(other, { boot: 'earlier' });
    expect((await it.reading('a')).reason.code).toBe('supervisor-lost');
    await it.stop('a');
    expect(await findProcess(other.pid)).toEqual(other);
  });

  test('in a session without a leader or a known member, it may still run', async ({ onTestFinished }) => {
    const leader = execa('sh', ['-c', 'sleep 600 >/dev/null 2>&1 & echo $!'], { detached: true });
    const pid = Number((await leader).stdout);
    onTestFinished(() => void process.kill(pid));
    const it = await recorded({ pid: leader.pid, started: 'earlier' });
    await expect(it.stop('a', 500)).rejects.toThrow(`process ${pid} may be left of it`);
    expect(await findProcess(pid)).toBeDefined();
  });

  test('on another host, it blocks the cluster until an operator says that it is over', async () => {
    const it = await recorded({ pid: 2 ** 30, started: '1' }, { name: 'far', space: 'far' });
    const over = it.record('a', 'over');
    await expect(it.stop('a', 500)).rejects.toThrow(new RegExp(`host far.*create the file ${over}`));
    await it.start('b', {}, { attempt: 2 });
    await waitsFor(it, 'a');
    expect(await it.diary()).toEqual([]);
    await writeFile(over, '');
    await it.stop('a');
    await it.until('b', 'matches');
  });
});
