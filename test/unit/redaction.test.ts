import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { loadConfig } from '../../src/config/config.js';
import { type Core, CoreBusy, FailedWithoutFacts, StartRefused, UnprovenAbsence } from '../../src/cores/core.js';
import { blankCredentials } from '../../src/cores/credential-shapes.js';
import { withRedaction } from '../../src/cores/redaction.js';
import { coreSchema, openCore } from '../../src/cores/registry.js';

const JOIN_TOKEN = 'abcdef.0123456789abcdef';
const HEX = '0123456789abcdef'.repeat(4);
const PEM = String(generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' })).trim();
const base64 = (text: string) => Buffer.from(text).toString('base64url');

describe('credential shapes', () => {
  it.each([
    [`kubeadm join 10.0.0.1:6443 --token % --discovery-token-ca-cert-hash sha256:${HEX}`, JOIN_TOKEN],
    ['could not find a JWS signature for %.', JOIN_TOKEN],
    ['[bootstrap-token] Using token: %', 'abcdef.ghijklmnopqrstuv'],
    ['--control-plane --certificate-key %', HEX],
    ['[upload-certs] Using certificate key:\n%\n[mark-control-plane]', HEX],
    ['joining with %', `K10${HEX}::server:hunter2`],
    ['rejected %', `${base64('{"alg":"RS256"}')}.${base64('{"sub":"system"}')}.c2lnbmF0dXJl`],
    ['curl -H "Authorization: Bearer %" failed', 'opaque'],
    ['{"Authorization":["Basic %"]}', 'dXNlcjpwYXNz'],
    ['sent Bearer % twice', 'a1b2c3d4e5'],
    ['cannot reach postgres://admin:%@db:5432/state', 'p@ss:word'],
    ['GET https://store.example/state?sv=1&sig=%&se=2', 'c2ln%2Bbg%3D'],
    ['the key % is inactive', `AKIA${'EXAMPLE2'.repeat(2)}`],
    ['cloning with %', `ghp_${'a'.repeat(36)}`],
    ['AWS_SECRET_ACCESS_KEY=% tofu apply', 'abc/DEF+ghi'],
    ['aws_secret_access_key = %', 'abc/DEF+ghi7'],
    ['{"client_secret": "%", "region": "north"}', 'two words'],
    ['body: "{\\"password\\":\\"%\\"}"', 'hunter'],
    ['login --password % --user admin', 'hunter2'],
    ['bad key:\n%\nat line 3', PEM],
    ['{"key":"%"}', PEM.replaceAll('\n', '\\n')],
    ['bad key: %', PEM.slice(0, 60)],
    ['…%\nat line 3', PEM.slice(40)],
    ['tls.key: %', Buffer.from(PEM).toString('base64')],
  ])('are blanked in %j, and only once', (template, secret) => {
    const expected = template.replace('%', '[redacted]');
    expect(blankCredentials(template.replace('%', secret))).toBe(expected);
    expect(blankCredentials(expected)).toBe(expected);
  });

  it.each([
    'module.kubernetesworker: Still creating... [3m10s elapsed]',
    'lookup worker.cluster012345678.example: no such host',
    'failed to get token: connection refused',
    'Secret "shop-kubeconfig" not found',
    'the flag --token is required, or a bearer token',
    `pulling registry.example:5000/pause@sha256:${HEX}`,
    'GET https://core.example:8443/users/ann@example.org',
    'Waiting for the earlier attempt 0b9f6c1e-52a4-4d0c-9a55-7f3e1c2d8b90-2 to end.',
    'PASSWORD=[DB_PASSWORD] and Authorization: Bearer [token]',
  ])('leave %j alone', (text) => expect(blankCredentials(text)).toBe(text));

  it.each(['a', ' ', '-', 'eyJ', 'eyJ-', '://a:', 'token', 'token ', 'token:', 'bearer ', '-----BEGIN ', 'AIza'])(
    'are searched quickly in 1 MiB of %j',
    (part) => {
      const began = performance.now();
      blankCredentials(part.repeat(2 ** 20 / part.length));
      expect(performance.now() - began).toBeLessThan(5000);
    },
  );
});

describe('an opened core', () => {
  const cluster = { id: 'c1', tenant: 'acme', name: 'shop' };
  const call = { signal: new AbortController().signal, resync: false };
  const [said, shown] = [`join with ${JOIN_TOKEN}`, 'join with [redacted]'];

  async function answering(status: number, body: unknown) {
    const server = createServer((_request, response) => response.writeHead(status).end(JSON.stringify(body)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const url = `http://127.0.0.1:${(server.address() as any).port}`;
    const config = coreSchema.parse({ type: 'http', url });
    return { url, core: openCore(await loadConfig(undefined), ['main', config], { dataDir: '' }) };
  }

  it('blanks messages and failures, but no attempt token and no kubeconfig', async () => {
    const failure = (text) => ({ token: JOIN_TOKEN, code: text, message: text });
    const facts = (text) => ({
      ready: true,
      groups: {},
      message: text,
      failure: failure(text),
      failures: [failure(text)],
    });
    const { core } = await answering(200, facts(said));
    expect(await core.observe(cluster, call)).toEqual(facts(shown));
    expect(await core.kubeconfig!(cluster, call)).toContain(said);
    const rolledBack = await answering(404, { failure: failure(said) });
    expect(await rolledBack.core.observe(cluster, call)).toEqual({ absent: true, failure: failure(shown) });
  });

  it('has only the optional methods of its type, and the sandbox has no place', async () => {
    const { core, url } = await answering(404, {});
    expect(await core.place!()).toBe(url);
    expect(core).not.toHaveProperty('list');
    const options = { dataDir: '', sandboxUrl: url };
    expect(openCore(await loadConfig(undefined), ['demo', { type: 'sandbox' }], options)).not.toHaveProperty('place');
  });

  it.each(['start', 'observe', 'stop', 'kubeconfig', 'list', 'identify', 'place', 'stateFolderId', 'check'])(
    "blanks the errors of %s, and keeps each one's class",
    async (method) => {
      for (const [error, fields] of [
        [new StartRefused(said, said), { code: shown }],
        [new CoreBusy(said, 7), { retryAfter: 7 }],
        [new UnprovenAbsence(said, { cause: new Error(said) }), { cause: { message: shown } }],
        [new FailedWithoutFacts(said, { token: 't', code: 'exit-1', message: said }), { failure: { message: shown } }],
        [new DOMException(said, 'AbortError'), { name: 'AbortError' }],
      ] as const) {
        const core = withRedaction({ [method]: () => Promise.reject(error) } as unknown as Core);
        const thrown = await core[method]().catch((error) => error);
        expect(thrown).toBeInstanceOf(error.constructor);
        expect(thrown).toMatchObject({ message: shown, ...fields });
        expect(thrown.stack).not.toContain(JOIN_TOKEN);
      }
    },
  );
});
