import { once } from 'node:events';
import { pino } from 'pino';
import { request } from 'undici';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openEndpoints } from '../../src/activities/webhook-endpoint.js';
import { createApp } from '../../src/api/app.js';
import { accessFor } from '../../src/cli/access.js';
import { checkSecrets } from '../../src/cli/secrets.js';
import { loadConfig } from '../../src/config/config.js';
import { readTokens, tokensSchema } from '../../src/config/tokens.js';

describe('with no tokens', () => {
  test.for<[Record<string, string>, number]>([
    [{ host: 'localhost:8080' }, 200],
    [{ host: '[::1]:8080', origin: 'http://[::1]:8080' }, 200],
    [{ host: 'Dogwatch.Internal', origin: 'https://dogwatch.internal' }, 200],
    [{ host: 'page.example:8080' }, 403],
    [{ host: 'page.example:8080', origin: 'http://page.example:8080' }, 403],
    [{ host: 'localhost.page.example' }, 403],
    [{ host: '127.0.0.1.page.example' }, 403],
    [{ host: 'localhost:8080', origin: 'https://page.example' }, 403],
    [{ host: 'localhost:8080', origin: 'http://localhost:3000' }, 403],
    [{ host: 'localhost:8080', origin: 'null' }, 403],
  ])('a request with %j gets %i', async ([headers, status]) => {
    const service: any = { clusters: vi.fn(async () => ({ items: [], nextCursor: null })) };
    const access = { tokens: [], hosts: ['dogwatch.internal'] };
    const server = createApp({ service, cores: new Map(), access, logger: pino({ level: 'silent' }) }).listen(
      0,
      '127.0.0.1',
    );
    await once(server, 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const reply = await request(`http://127.0.0.1:${(server.address() as any).port}/v1/clusters`, { headers });
    expect([reply.statusCode, service.clusters.mock.calls.length]).toEqual([status, status === 200 ? 1 : 0]);
  });

  test('the API listens only on loopback, unless --allow-anonymous is set', async () => {
    const config = await loadConfig(undefined);
    for (const host of ['127.0.0.1', '127.0.0.2', '::1', 'localhost']) await accessFor(config, { host });
    for (const host of ['0.0.0.0', '::', '192.0.2.1']) {
      await expect(accessFor(config, { host })).rejects.toThrow('--allow-anonymous');
      await accessFor(config, { host, allowAnonymous: true });
    }
  });
});

describe('the start is refused for', () => {
  const viewer = (name: string, tokenEnv: string) => ({ name, role: 'viewer', tokenEnv });
  const read = (...tokens: object[]) => readTokens(tokensSchema.parse(tokens)!);
  const stub = (variables: Record<string, string>) => {
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
  };

  test('a token that is unset, or that two entries share', () => {
    stub({ A: 'same\r\n', B: 'same', EMPTY: ' ' });
    expect(read(viewer('a', 'A'))).toMatchObject([{ secret: 'same', tenant: 'default' }]);
    expect(() => read(viewer('a', 'EMPTY'))).toThrow('tokens[0].tokenEnv: the environment variable EMPTY is not set');
    expect(() => read(viewer('a', 'A'), viewer('b', 'B'))).toThrow(
      'tokens[1].tokenEnv: has the same value as tokens[0]',
    );
    expect(() => read(viewer('a', 'A'), viewer('a', 'C'))).toThrow('has a token of this name');
  });

  test('several unset variables, with one line for each', () => {
    stub({ A: '', B: 'fine', C: '', D: '', E: '' });
    const tokens = ['A', 'B', 'C'].map((name) => viewer(name, name));
    const webhooks = ['D', 'E'].map((secretEnv) => ({ url: 'http://127.0.0.1/', secretEnv }));
    expect(() => checkSecrets({ tokens, webhooks } as any)).toThrow(
      /^tokens\[0\].* A .*\ntokens\[2\].* C .*\nwebhooks\[0\].* D .*\nwebhooks\[1\].* E .*$/,
    );
  });

  test('a webhook secret that is not base64', () => {
    stub({ HOOK: 'not*base64' });
    const open = () => openEndpoints([{ url: 'http://127.0.0.1/', secretEnv: 'HOOK' }]);
    expect(open).toThrow(/^webhooks\[0\].secretEnv: HOOK must hold base64[^*]*$/);
  });
});
