// An attempt's log: the wrapper of every core, the HTTP core, the sandbox, and the API's route.
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { type Core, CoreDenied } from '../../src/cores/core.js';
import { httpCore } from '../../src/cores/http/core.js';
import { cleanLog } from '../../src/cores/log-text.js';
import { withRedaction } from '../../src/cores/redaction.js';
import type { Feature } from '../../src/rule/facts.js';
import { KINDS } from '../../src/rule/kinds.js';
import { LIMITS } from '../../src/rule/limits.js';
import { logOf } from '../../src/sandbox/log.js';
import { type Attempt, FATES } from '../../src/sandbox/state.js';
import { expectProblem } from '../support/api.js';
import { operation, serve } from '../support/api-on-mocks.js';

const MAX = LIMITS.logBytes;
const KEY = generateKeyPairSync('rsa', { modulusLength: 2048 })
  .privateKey.export({ type: 'pkcs8', format: 'pem' })
  .toString();

describe('a cleaned log', () => {
  test.for([
    ['colors', '\x1b[1;31mError\x1b[0m: no\n', 'Error: no\n'],
    ['a window title', '\x1b]0;my title\x07text', 'text'],
    ['a hyperlink', '\x1b]8;;https://a.invalid\x1b\\text\x1b]8;;\x1b\\', 'text'],
    ['control characters', 'a\b\x07\0\tb\x1b', 'a\tb'],
    ['carriage returns', '10%\r20%\r\ndone\r\n', '10%\n20%\ndone\n'],
    ['a credential that a color splits', 'password=\x1b[1mhunter2\x1b[0m\n', 'password=[redacted]\n'],
  ])('has no %s', ([, output, expected]) => expect(cleanLog(output)).toBe(expected));

  test('is cut by bytes, at a line if there is one, and never inside a character', () => {
    expect(cleanLog('€'.repeat(MAX))).toBe('€'.repeat(Math.floor(MAX / 3)));
    expect(cleanLog('été\n'.repeat(MAX))).toBe('été\n'.repeat(Math.floor(MAX / 6)));
    expect(cleanLog('abc\n'.repeat(MAX))).toBe('abc\n'.repeat(MAX / 4));
  });

  test('has no part of a secret that straddles the cut', () => {
    const token = cleanLog(`password=${'s'.repeat(40)} ${'x'.repeat(MAX - 20)}`);
    expect(token.slice(0, 30)).toMatch(/^\S*\[redacted] x+$/);
    const filler = 'ok.\n'.repeat((MAX - 800) / 4);
    expect(cleanLog(`before\n${KEY}${filler}`) === `before\n[redacted]\n${filler}`).toBe(true);
  });

  test('has no part of a key whose beginning the core cut off, whatever its lines begin with', () => {
    const rest = KEY.split('\n').slice(5, -1);
    expect(cleanLog(`${rest.map((line) => `09:00:00 | ${line}\n`).join('')}after\n`)).toBe('[redacted]\nafter\n');
  });
});

describe("an HTTP core's log", () => {
  const cluster = { id: 'c/1', tenant: 'acme', name: 'shop' };
  const attempt = { token: 'op-2', kind: 'scale' as const, groups: ['web'], current: true };
  const PAGE = '\n<!DOCTYPE html><html>Sign in</html>';

  async function open(answer: (response: ServerResponse, url: string) => unknown, features: Feature[] = ['logs']) {
    const server = createServer((request, response) => answer(response, request.url!));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const url = `http://127.0.0.1:${(server.address() as any).port}`;
    return withRedaction(httpCore({ url, token: 's3cret', timeout: 60_000 }, features));
  }
  const read = (core: Core) => core.logs!(cluster, attempt, { signal: new AbortController().signal });
  const answering = async (status: number, body: string) =>
    read(await open((response) => response.writeHead(status).end(body)));

  test("is read from the attempt's path, and only if the feature is declared", async () => {
    expect(await read(await open((response, url) => response.end(url)))).toBe('/clusters/c%2F1/attempts/op-2/logs');
    expect((await open(() => {}, [])).logs).toBeUndefined();
  });

  test("has the core's token blanked, and may quote a page", async () => {
    expect(await answering(200, 'sent s3\x1b[0mcret, got <html>')).toBe('sent [token], got <html>');
  });

  test('is null for a 404, and for a 404 page only if the core itself answers a read', async () => {
    expect(await answering(404, '{}')).toBeNull();
    const facts = '{"ready": true, "groups": {}}';
    const flask = await open((response, url) =>
      url.endsWith('/logs') ? response.writeHead(404).end(PAGE) : response.end(facts),
    );
    expect(await read(flask)).toBeNull();
    await expect(answering(404, PAGE)).rejects.toThrow(/may come from a gateway/);
  });

  test("is never a gateway's page of any size, or an error's body", async () => {
    await expect(answering(200, PAGE)).rejects.toThrow(/HTTP 200 with an HTML page/);
    await expect(answering(200, PAGE + 'x'.repeat(8 * MAX))).rejects.toThrow(/HTTP 200 with an HTML page/);
    await expect(answering(500, '{"message": "bad s3cret"}')).rejects.toThrow('HTTP 500: bad [token]');
  });

  test('is the end of a body that is too large for one string', async () => {
    const block = Buffer.from('line of the log\n'.repeat(65_536));
    const body = [...Array(600).fill(block), 'the cause\n'];
    const log = (await read(await open((response) => Readable.from(body).pipe(response))))!;
    expect([log.slice(0, 16), log.slice(-14), log.length]).toEqual(['line of the log\n', 'log\nthe cause\n', MAX - 6]);
  });
});

describe("the sandbox's log", () => {
  const attempt = (fields: Partial<Attempt>): Attempt => ({
    ...{ token: 'a', kind: 'provision', name: 'shop', groups: { web: 3 }, fate: 'ok' },
    ...{ from: null, startedAt: 0, endsAt: 1000, outOfSync: false, ...fields },
  });

  test.for([
    ['ok', /the provision has finished\n$/],
    ['slow', /429 RequestLimitExceeded.*\n.*has finished\n$/],
    ['hang', /waiting for IP addresses: subnet .* has no free address \(try 3\)\n$/],
    ['fail', /QuotaExceeded.*\n.*ERROR giving up: the vCPU quota is used up\n$/],
    ['lost-sync', /has finished\n.*could not store the status.*\n$/],
  ] as const)('ends with the cause of the fate %s', ([fate, end]) => {
    expect(logOf(attempt({ fate }), 5000)).toMatch(end);
  });

  test('only grows at its end, also when the attempt is stopped', () => {
    const time = fc.nat(3000);
    const grows = fc.property(
      fc.constantFrom(...KINDS),
      fc.constantFrom(...FATES),
      time,
      time,
      (kind, fate, now, later) => {
        const before = logOf(attempt({ kind, fate }), now);
        const after = logOf(attempt({ kind, fate }), now + later);
        const stopped = logOf(attempt({ kind, fate, halt: { at: now, state: 'stopped' } }), now + later);
        expect(after.slice(0, before.length)).toBe(before);
        expect(stopped.replace(before, '')).toMatch(/^\S+ WARN {2}the attempt was stopped\n$/);
      },
    );
    fc.assert(grows, { seed: 1 });
  });
});

describe('the route', () => {
  const path = `/v1/operations/${operation.id}/logs`;

  async function open(logs: Core['logs'], features = ['logs']) {
    const { api, service } = await serve({ logs }, { config: { policy: { features: { main: features } } } });
    const address = { id: 'c1', externalId: 'ns/shop', tenant: 'default', name: 'shop', core: 'main' };
    Object.assign(service, { addressOf: async () => address });
    service.operation.mockResolvedValue({ ...operation, attempt: 2 });
    return { api, service };
  }

  test('asks for the last attempt unless another is named, and says whether that is current', async () => {
    const logs = vi.fn<NonNullable<Core['logs']>>(async () => 'at 10.0.0.5\n');
    const { api, service } = await open(logs);
    expect(await api.read(path)).toBe('at 10.0.0.5\n');
    await api.read(`${path}?attempt=1`);
    service.operation.mockResolvedValue({ ...operation, attempt: 2, status: 'succeeded' });
    await api.read(path);
    const asked = (number: number, current: boolean) => [
      { id: 'ns/shop', tenant: 'default', name: 'shop' },
      { token: `${operation.id}-${number}`, kind: 'provision', groups: ['default'], current },
    ];
    expect(logs.mock.calls.map((call) => call.slice(0, 2))).toEqual([asked(2, true), asked(1, false), asked(2, false)]);
    expectProblem(await api.get(`${path}?attempt=3`), 404, /last attempt is 2/);
  });

  test('is empty without output, and says why a core gives no log', async () => {
    const get = async (...args: Parameters<typeof open>) => (await open(...args)).api.get(path);
    expect(await get(async () => null)).toMatchObject({ status: 200, body: '' });
    expectProblem(await get(undefined, []), 400, /lacks the feature "logs"/);
    expectProblem(await get(() => Promise.reject(new Error('It is down.'))), 503, /the log: It is down/);
    expectProblem(await get(() => Promise.reject(new CoreDenied('Not shared.'))), 404, /the log: Not shared/);
  });
});
