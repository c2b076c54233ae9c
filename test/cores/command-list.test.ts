// The command core on a fleet that exists: its list program, and clusters that it did not create.
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { coreSchema, featuresOf } from '../../src/cores/registry.js';
import { eventually } from '../support/api.js';
import { describeContract } from '../support/contract.js';
import { call, createContext, openCore, PROGRAM, useFolder } from './command-context.js';

const root = await useFolder();
const sh = (script: string, ...args: string[]) => ['sh', '-c', script, ...args];
const list = [...PROGRAM, 'list'];
const facts = { ready: true, groups: { web: { ready: 3, total: 3 } } };
const item = (id: string, fields = {}) => ({ id, name: 'shop', ...facts, ...fields });
const printing = (page: object) => ['printf', '%s', JSON.stringify(page)];
process.env.CLOUD_KEY = 'hunter2-"quoted"';

async function newFolder() {
  const dir = join(root, randomUUID());
  await mkdir(dir);
  return dir;
}

describeContract('a command core with a list program', async () => ({ core: openCore(await newFolder(), { list }) }), {
  features: ['list'],
});

describe.concurrent('a list', () => {
  test('shows what an observation shows, as one start after another runs, fails and succeeds', async () => {
    const context = createContext(await newFolder(), { list });
    async function listed() {
      const [item] = (await context.core.list(call())).items;
      expect(item.facts).toEqual(await context.observe());
      return item.facts;
    }
    await context.start('a');
    await context.waitForSupervisors();
    expect(await listed()).toEqual(facts);

    await context.start('b', { hold: true, exit: 3 });
    await context.waitForBegin('b');
    expect(await listed()).toEqual({ ...facts, ready: false, message: 'The start program is running.' });
    await context.release('b');
    await context.waitForSupervisors();
    const failed = { ...facts, failure: expect.objectContaining({ token: 'b', code: 'exit-3' }) };
    expect([await listed(), await listed()]).toEqual([failed, failed]);

    await context.start('c');
    await context.waitForSupervisors();
    expect(await listed()).toEqual(facts);
  });

  test('that began while a start ran is not ready, even if the start has ended since', async () => {
    const dir = await newFolder();
    const context = createContext(dir, { list: sh('touch began; until [ -e page ]; do sleep 0.05; done; cat page') });
    await context.start('a', { hold: true });
    const listing = context.core.list(call());
    await eventually(() => readFile(join(dir, 'began')));
    await context.release('a');
    await context.waitForSupervisors();
    await writeFile(join(dir, 'draft'), JSON.stringify({ items: [item(context.cluster.id)] }));
    await rename(join(dir, 'draft'), join(dir, 'page'));
    expect((await listing).items[0].facts.ready).toBe(false);
  });

  test('runs once for each page, in the folder of the config, and writes no state', async () => {
    const dir = await newFolder();
    const pages = [{ items: [item('a')], nextCursor: 'more' }, { items: [item('b')] }].map((page) =>
      JSON.stringify(page),
    );
    const script = 'if tee -a inputs | grep -q more; then echo "$1"; else echo "$0"; fi';
    const { items } = await openCore(dir, { list: sh(script, ...pages) }).list(call());
    expect(items.map(({ id }) => id)).toEqual(['a', 'b']);
    const inputs = (await readFile(join(dir, 'inputs'), 'utf8')).trim().split('\n');
    const stateDir = join(dir, 'cores/main');
    expect(inputs.map((line) => JSON.parse(line))).toEqual([
      { cursor: null, stateDir },
      { cursor: 'more', stateDir },
    ]);
    expect(await readdir(dir)).toEqual(['inputs']);
  });

  test('may be large, with a BOM, CRLF and blank lines', async () => {
    const dir = await newFolder();
    const page = JSON.stringify({ items: Array.from({ length: 8000 }, (_, n) => item(`größe ${n}`)) }, null, 2);
    await writeFile(join(dir, 'page'), `\uFEFF\n${page}\n\n`.replaceAll('\n', '\r\n'));
    const { items, problems } = await openCore(dir, { list: ['cat', 'page'] }).list(call());
    expect([items.length, items[0], problems]).toEqual([8000, { id: 'größe 0', name: 'shop', facts }, []]);
  });

  test('has no secret and no `running`, and neither a malformed item nor a damaged folder hides another', async () => {
    const dir = await newFolder();
    await mkdir(join(dir, 'cores/main/clusters/damaged/turns'), { recursive: true });
    await writeFile(join(dir, 'cores/main/clusters/damaged/turns/1'), '{');
    const items = [{ id: 'bare' }, item('damaged'), item('a', { message: process.env.CLOUD_KEY, running: ['t'] })];
    expect(await openCore(dir, { list: printing({ items }), env: ['CLOUD_KEY'] }).list(call())).toEqual({
      items: [{ id: 'a', name: 'shop', facts: { ...facts, message: '[CLOUD_KEY]' } }],
      problems: [expect.stringContaining('"bare" is left out'), expect.stringContaining('"damaged" is left out')],
    });
  });

  test.for([
    ['true', 'The list program printed nothing'],
    ['echo \'{"items": [\'', 'something other than JSON'],
    ['echo null', 'not of the form {items, nextCursor}'],
    ['echo \'{"items": []}\'; echo "bad key $CLOUD_KEY" >&2; exit 2', 'exited with 2: bad key [CLOUD_KEY]'],
    ['echo \'{"items": [], "nextCursor": "same"}\'', 'the same nextCursor twice'],
    ['yes', 'more than 64 MiB'],
    ['yes >&2', 'more than 1 MiB on stderr'],
  ])('that runs `%s` throws an error', async ([script, message]) => {
    await expect(openCore(root, { list: sh(script), env: ['CLOUD_KEY'] }).list(call())).rejects.toThrow(message);
  });
});

describe.concurrent('an adopted cluster', () => {
  test('has one folder of its own, whatever its id, and the programs get that id', async () => {
    const dir = await newFolder();
    const ids = ['team a/../shop', '../..', 'shop', 'Shop', `${'ü'.repeat(399)}1`, `${'ü'.repeat(399)}2`];
    const core = openCore(dir, { observe: sh('cat >input; echo null') });
    for (const id of ids) await core.observe({ id, tenant: 'acme', name: 'shop' }, { resync: false, ...call() });
    const clusters = join(dir, 'cores/main/clusters');
    const folders = await readdir(clusters);
    const inputs = await Promise.all(folders.map((folder) => readFile(join(clusters, folder, 'work/input'), 'utf8')));
    expect(inputs.map((input) => JSON.parse(input).id).sort()).toEqual(ids.sort());
    expect(new Set(folders.map((folder) => folder.toLowerCase())).size).toBe(ids.length);
    expect(await Promise.all(['', '\ud83d', 'a/b'].map((id) => core.identify(id, call())))).toEqual([
      null,
      null,
      'a/b',
    ]);
  });

  test('has `adopted` and `autoscaled` in its job, before `groups`', async () => {
    const context = createContext(await newFolder());
    const added = { autoscaled: { gpu: { min: 1, max: 8 } }, adopted: true } as const;
    await context.start('a', {}, added);
    const { input } = await context.waitForBegin('a');
    expect([input, Object.keys(input).at(-1)]).toMatchObject([added, 'groups']);
  });
});

describe('the config', () => {
  const parse = (settings: object) => coreSchema.safeParse({ type: 'command', observe: ['true'], ...settings });

  test.for([{}, { features: ['list'] }, { features: ['logs'] }])(
    'has the feature with a list program and %j',
    (settings) => {
      expect(featuresOf(parse({ start: ['true'], list, discover: true, ...settings }).data)).toEqual(['list', 'logs']);
    },
  );

  test.for<[object, string]>([
    [{ start: ['true'], features: ['list'] }, 'list'],
    [{ start: ['true'], discover: true }, 'discover'],
    [{ readOnly: false }, 'start'],
  ])('%j is refused for its %s', ([settings, key]) => {
    expect(parse(settings).error.issues.map(({ path }) => path)).toEqual([[key]]);
  });

  test('needs no start with readOnly, and has its list program checked', async () => {
    const check = (program) => openCore(root, { start: undefined, readOnly: true, list: program }).check(call());
    await check(list);
    await expect(check(['./nothing.sh'])).rejects.toThrow('The list program');
    await expect(openCore(root, { list: ['./nothing.sh'] }).list(call())).rejects.toThrow('could not be run: ENOENT');
    expect(openCore(root).list).toBeUndefined();
  });
});
