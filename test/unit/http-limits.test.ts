// Requests that arrive slowly or never end, and what a 503 says of a write.
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { Refused } from '../../src/rule/refusal.js';
import { startSandbox } from '../../src/sandbox/server.js';
import { operation, serve } from '../support/api-on-mocks.js';
import { eventually, expectProblem } from '../support/api.js';

const post = (header: string, path = 'POST /v1/clusters') =>
  `${path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n${header}\r\n\r\n`;

/** Sends the beginning of a request, and then one `drip` after another. */
function trickle(url: string, beginning: string, drip = ' ') {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').setEncoding('utf8');
  socket.on('error', () => undefined).write(beginning);
  const timer = setInterval(() => socket.write(drip), 700);
  const closed = new Promise((resolve) => socket.on('close', resolve)).then(() => clearInterval(timer));
  return { answer: once(socket, 'data').then(([text]) => text as string), closed };
}

test('a request has 10 s to arrive, 10 GB are refused unread, and a long poll outlasts the limit', async () => {
  const { api, service } = await serve();
  const dataDir = await mkdtemp(join(tmpdir(), 'dogwatch-limits-'));
  const logger = pino({ enabled: false });
  const sandbox = await startSandbox({ dataDir, speed: 1, host: '127.0.0.1', port: 0, logger });
  onTestFinished(() => sandbox.close().then(() => rm(dataDir, { recursive: true })));
  let change = () => {};
  service.operation.mockReturnValue(new Promise((resolve) => (change = () => resolve(operation))));
  const poll = api.get(`/v1/operations/${operation.id}?after=1`);
  await eventually(() => expect(service.operation).toHaveBeenCalled());

  const huge = trickle(api.url, post('Content-Length: 10000000000'));
  const slow = [
    trickle(api.url, 'POST /v1/clusters HTTP/1.1\r\nSlow: ', 'x'),
    trickle(api.url, post('Content-Length: 1000')),
    trickle(api.url, post('Transfer-Encoding: chunked'), '1\r\n \r\n'),
  ];
  const atSandbox = trickle(sandbox.url, 'PUT / HTTP/1.1\r\nSlow: ', 'x');
  expect(await huge.answer).toMatch(/^HTTP\/1.1 413 /);
  for (const { answer } of slow) expect(await answer).toMatch(/^HTTP\/1.1 408 .*"too-slow".*within 10 s/s);
  expect(await atSandbox.answer).toMatch(/^HTTP\/1.1 408 /);
  await Promise.all([huge, ...slow, atSandbox].map(({ closed }) => closed));

  change();
  expect((await poll).status).toBe(200);
  expect(service.submit).not.toHaveBeenCalled();
}, 60_000);

test('every 503 to a write says whether it may have been applied, and a 503 to a read does not', async () => {
  const { api, service } = await serve({ observe: () => Promise.reject(new Error('It is down.')) });
  const refusal = { code: 'unavailable', message: 'Busy.' } as const;
  for (const mayHaveApplied of [true, false]) {
    for (const method of Object.values(service)) method.mockRejectedValue(new Refused(refusal, mayHaveApplied));
    const writes = [api.delete('a'), api.retry(operation), api.cancel(operation), api.refresh('a'), api.forget('a')];
    for (const { body } of await Promise.all(writes)) expect(body).toMatchObject({ status: 503, mayHaveApplied });
  }
  expect((await api.adopt('a', { externalId: 'x' })).body).toMatchObject({ status: 503, mayHaveApplied: false });
  const read = await api.get('/v1/clusters/a');
  expectProblem(read, 503);
  expect(read.body).not.toHaveProperty('mayHaveApplied');
});

test('the service learns when the client of a write has gone', async () => {
  const { api, service } = await serve();
  service.submit.mockReturnValue(new Promise(() => undefined));
  const client = new AbortController();
  const sent = fetch(`${api.url}/v1/clusters/shop`, { method: 'DELETE', signal: client.signal }).catch(() => null);
  await eventually(() => expect(service.submit).toHaveBeenCalled());
  const [{ signal }] = service.submit.mock.calls[0];
  expect(signal.aborted).toBe(false);
  client.abort();
  await sent;
  await eventually(() => expect(signal.aborted).toBe(true));
});
