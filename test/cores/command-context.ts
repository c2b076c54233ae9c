// What the tests of the command core and of its examples share.
import { randomUUID } from 'node:crypto';
import { mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { afterAll, expect } from 'vitest';
import { parse } from 'yaml';
import { commandSchema } from '../../src/cores/command/config.js';
import { commandCore } from '../../src/cores/command/core.js';
import type { Job } from '../../src/cores/core.js';
import { judge } from '../../src/rule/judge.js';
import { eventually } from '../support/api.js';

export const PROGRAM = [process.execPath, fileURLToPath(new URL('command-program.mjs', import.meta.url))];

export const call = (timeoutMs = 60_000) => ({ signal: AbortSignal.timeout(timeoutMs) });

/** The processes whose command line names this folder, which only the test that made it can have started. */
export async function processesIn(dir: string) {
  const { stdout } = await execa('ps', ['-A', '-ww', '-o', 'pid=,args='], { lines: true });
  return stdout.filter((row) => row.includes(dir)).map((row) => ({ pid: parseInt(row), row }));
}

/** A folder that is removed after the file's tests, with whatever a failed test left running there. */
export async function useFolder() {
  const dir = await realpath(await mkdtemp(join(tmpdir(), 'dogwatch-command-')));
  afterAll(async () => {
    for (const { pid } of await processesIn(dir)) await execa('kill', ['-KILL', '--', `-${pid}`], { reject: false });
    await rm(dir, { recursive: true, force: true, maxRetries: 5 });
  });
  return dir;
}

/** An example's core as its dogwatch.yaml has it, with absolute paths for a config file in another folder. */
export async function exampleCore(example: string, stateDir: string) {
  const baseDir = fileURLToPath(new URL(`../../examples/${example}`, import.meta.url));
  const [core] = Object.values<any>(parse(await readFile(join(baseDir, 'dogwatch.yaml'), 'utf8')).cores);
  for (const role of ['start', 'observe', 'kubeconfig']) if (core[role]) core[role][0] = join(baseDir, core[role][0]);
  return { ...core, stateDir };
}

export function openCore(dir: string, settings: object = {}) {
  const config = { type: 'command', start: [...PROGRAM, 'start'], observe: [...PROGRAM, 'observe'], ...settings };
  return commandCore(commandSchema.parse(config), { name: 'main', baseDir: dir, dataDir: dir });
}

/** A new cluster on a core that runs command-program.mjs, unless the settings say otherwise. */
export function createContext(dataDir: string, settings: object = {}) {
  const cluster = { id: randomUUID(), tenant: 'acme', name: 'shop' };
  const dir = join(dataDir, 'cores/main/clusters', cluster.id);
  const core = openCore(dataDir, settings);
  const job = (token: string, parameters = {}, more: Partial<Job> = {}): Job => {
    const shape = { groups: { web: 3 }, spec: { groups: { web: { workers: 3, min: 0, max: 5, parameters: {} } } } };
    return { cluster, token, attempt: 1, kind: 'provision', version: null, parameters, ...shape, ...more };
  };
  const context = {
    core,
    cluster,
    dir,
    job,
    record: (token: string, name: string) => join(dir, 'attempts', token, name),
    start: (...args: Parameters<typeof job>) => core.start(job(...args), call()),
    stop: (token: string, timeoutMs?: number) => core.stop(cluster, token, call(timeoutMs)),
    observe: (resync = false) => core.observe(cluster, { resync, ...call() }),
    release: (token: string) => writeFile(join(dir, 'work', `${token}.go`), ''),
    events: async () => (await readFile(join(dir, 'work/events'), 'utf8').catch(() => '')).split('\n').filter(Boolean),
    /** Waits for the program to begin, and returns its input, environment and process ids. */
    async waitForBegin(token: string) {
      await eventually(async () => expect(await context.events()).toContain(`begin ${token}`));
      return JSON.parse(await readFile(join(dir, 'work', `${token}.json`), 'utf8'));
    },
    async judge(token: string, resync = false): Promise<any> {
      return judge(await context.observe(resync), { kind: 'provision', target: { web: 3 }, token }, resync);
    },
    until: (token: string, verdict: string) =>
      eventually(async () => {
        const judgement = await context.judge(token);
        expect(judgement).toMatchObject({ verdict });
        return judgement;
      }),
    /** Waits until no supervisor is left. */
    waitForSupervisors: () => eventually(async () => expect(await processesIn(dir)).toEqual([])),
  };
  return context;
}
