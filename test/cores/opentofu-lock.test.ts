// The runbook's steps for a state lock that a killed OpenTofu left behind, with the real tofu and an http backend.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { appendFile, cp, readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { specOf } from '../../src/cores/conformance/job-spec.js';
import { factsIn, failureOf } from '../../src/rule/facts.js';
import { eventually } from '../support/api.js';
import { pathWith } from '../support/programs.js';
import { call, openCore, useFolder } from './command-context.js';

process.env.PATH = await pathWith('tofu');
const dir = await useFolder();

async function startBackend() {
  const backend = { state: '', lock: '', url: '' };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (request.method === 'GET') return response.writeHead(backend.state ? 200 : 404).end(backend.state);
    if (request.method === 'LOCK' && backend.lock) return response.writeHead(423).end(backend.lock);
    if (request.method === 'POST') backend.state = body;
    else backend.lock = request.method === 'LOCK' ? body : '';
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(backend, { url: `http://127.0.0.1:${(server.address() as any).port}` });
}

test('after tofu is killed, every attempt fails on its lock, until force-unlock is run in the work folder', async () => {
  const [backend, example] = [await startBackend(), join(dir, 'example')];
  await cp(new URL('../../examples/opentofu', import.meta.url), example, { recursive: true });
  const addresses = ['address', 'lock_address', 'unlock_address'].map((key) => `${key} = "${backend.url}"`);
  await appendFile(join(example, 'main.tf'), `terraform {\nbackend "http" {\n${addresses.join('\n')}\n}\n}\n`);
  // The script becomes tofu, so this is the id of tofu's process.
  const start = ['sh', '-c', 'echo $$ >pid; exec "$0"', join(example, 'apply.sh')];
  const core = openCore(dir, { start, observe: [join(example, 'observe.sh')], stateDir: dir });
  const [cluster, groups] = [{ id: randomUUID(), tenant: 'acme', name: 'shop' }, { web: 1 }];
  const work = join(dir, 'clusters', cluster.id, 'work');

  /** Returns the attempt's failure and its log. */
  async function attempt(attempt: number, meanwhile?: () => Promise<unknown>) {
    const [token, spec, parameters] = [randomUUID(), specOf(groups), { hold: true }];
    await core.start({ cluster, token, attempt, kind: 'provision', version: null, parameters, groups, spec }, call());
    await meanwhile?.();
    const failure = await eventually(async () => {
      const answer = await core.observe(cluster, { resync: false, ...call() });
      expect(failureOf(answer, token) ?? factsIn(answer)?.ready).toBeTruthy();
      return failureOf(answer, token);
    });
    await core.stop(cluster, token, call());
    return { failure, log: await core.logs!(cluster, { token, kind: 'provision', groups: [], current: true }, call()) };
  }

  const killed = await attempt(1, async () => {
    await eventually(() => expect(existsSync(join(work, 'hold'))).toBe(true));
    process.kill(Number(await readFile(join(work, 'pid'), 'utf8')), 'SIGKILL');
    await rm(join(work, 'hold'));
  });
  expect(killed.failure?.code).toBe('killed');
  const { ID } = JSON.parse(backend.lock);

  const runbook = await readFile(new URL('../../docs/operating/runbook.md', import.meta.url), 'utf8');
  const [words, command] = ['Error acquiring the state lock', 'tofu force-unlock'];
  for (const quoted of [words, command]) expect(runbook).toContain(quoted);
  for (const number of [2, 3]) {
    const { failure, log } = await attempt(number);
    expect(failure).toMatchObject({ code: 'exit-1', message: expect.stringContaining(words) });
    expect(log).toMatch(new RegExp(`Lock Info:\\s+ID:\\s+${ID}`));
  }

  await execa('tofu', ['force-unlock', ID], { cwd: work, input: 'yes\n' });
  expect((await attempt(4)).failure).toBeUndefined();
  expect(backend.lock).toBe('');
});
