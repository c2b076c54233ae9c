// An HTTP core that was written for the release passes today's conformance test unchanged.
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import express from 'express';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { contractChecks } from '../../src/cores/conformance/checks.js';
import { eventually } from '../support/api.js';
import { ManagedProcess } from '../support/managed-process.js';
import { reservePort } from '../support/ports.js';
import { released } from './release.js';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const FLASK_404 = '<!doctype html>\n<html lang=en>\n<title>404 Not Found</title>\n<h1>Not Found</h1>\n';
const failingParameters = { sandbox: { provision: 'fail' } };

const dir = await mkdtemp(join(tmpdir(), 'dogwatch-old-core-'));
const port = await reservePort();
const oldUrl = `http://127.0.0.1:${port}`;
const flags = ['--port', String(port), '--speed', '600', '--data-dir', dir];
const oldSandbox = new ManagedProcess([process.execPath, released.main, 'sandbox', ...flags], {});

beforeAll(() => {
  oldSandbox.start();
  return eventually(async () => expect((await fetch(`${oldUrl}/healthz`)).ok).toBe(true));
});
afterAll(() => oldSandbox.stop().then(() => rm(dir, { recursive: true })));

async function conformance(core: object) {
  const file = join(dir, 'dogwatch.yaml');
  await writeFile(file, JSON.stringify({ pollInterval: '50ms', cores: { main: { type: 'http', ...core } } }));
  const options = ['--time-limit', '15s', '--failing-parameters', JSON.stringify(failingParameters)];
  const command = [MAIN, 'check', '--config', file, '--data-dir', dir, '--conformance', ...options];
  const result = await execa(process.execPath, command, { reject: false });
  const { items } = await (await fetch(`${oldUrl}/clusters`)).json();
  expect(
    items.filter(({ exists }) => exists),
    result.stdout,
  ).toEqual([]);
  return result;
}

async function expectToPass(url: string) {
  const { exitCode, stdout } = await conformance({ url });
  expect(exitCode, stdout).toBe(0);
  for (const { name } of contractChecks({ failingParameters })) expect(stdout).toContain(`\nok    ${name}`);
  expect(stdout).not.toContain('not tested');
}

test("the release's sandbox passes every check", () => expectToPass(oldUrl));

test('so does a core whose every 404 is a page, which it also answers to a stop', async () => {
  const flask = express()
    .use(express.json(), async ({ method, url, body }, response) => {
      const headers = { 'content-type': 'application/json' };
      const reply = await fetch(oldUrl + url, { method, headers, body: body && JSON.stringify(body) });
      if (reply.status === 404 || method === 'DELETE') response.status(404).send(FLASK_404);
      else
        response
          .status(reply.status)
          .type('json')
          .send(await reply.text());
    })
    .listen(0, '127.0.0.1');
  onTestFinished(() => void flask.close());
  await once(flask, 'listening');
  await expectToPass(`http://127.0.0.1:${(flask.address() as AddressInfo).port}`);
});
