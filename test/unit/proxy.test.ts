// Which calls go to the environment's proxy, and what a caller sees when the proxy refuses.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { httpClient } from '../../src/cores/http/client.js';
import { proxyFor } from '../../src/network/proxy.js';
import { temporalProxy, withTemporalProxy } from '../../src/network/temporal.js';
import { proxyVariables, startHttpProxy } from '../support/http-proxy.js';

afterEach(() => void vi.unstubAllEnvs());

function setVariables(variables: Record<string, string>) {
  for (const [name, value] of Object.entries(proxyVariables(variables))) vi.stubEnv(name, value);
}
const proxyOf = (url: string) => proxyFor(new URL(url), ['http'])?.host;

test.each([
  [{ https_proxy: 'http://a.test:1' }, 'https://core.test', 'a.test:1'],
  [{ HTTPS_PROXY: 'a.test:1' }, 'https://core.test', 'a.test:1'],
  [{ https_proxy: 'a.test:1', HTTPS_PROXY: 'b.test:1' }, 'https://core.test', 'a.test:1'],
  [{ HTTP_PROXY: 'a.test:1' }, 'http://core.test', 'a.test:1'],
  [{ https_proxy: 'a.test:1' }, 'http://core.test', undefined],
  [{ http_proxy: 'a.test:1' }, 'https://core.test', undefined],
  [{ https_proxy: 'a.test:1', NO_PROXY: 'core.test' }, 'https://core.test', undefined],
])('with %j, %s goes through %s', (variables, url, proxy) => {
  setVariables(variables);
  expect(proxyOf(url)).toBe(proxy);
});

test.each([
  ['', ['localhost:8080', '127.0.0.1', '127.9.9.9', '[::1]:7233'], ['core.test', 'notlocalhost', 'core.test.']],
  ['*', ['core.test', '192.0.2.1'], []],
  ['other.test, CORE.test,', ['core.test', 'eu.core.test:8443'], ['hardcore.test', 'more.test']],
  ['.core.test', ['eu.core.test'], ['core.test']],
  ['*.core.test', ['eu.core.test'], ['core.test']],
  ['core.test:443', ['core.test'], ['core.test:8443']],
  ['192.0.2.0/25,192.0.2.200:6443', ['192.0.2.1', '192.0.2.200:6443'], ['192.0.2.200', '[2001:db8::1]']],
  [
    '2001:db8::1,[2001:db8::2]:443,2001:db8:1::/48',
    ['[2001:db8::1]', '[2001:db8::2]', '[2001:db8:1::9]'],
    ['[2001:db8::3]'],
  ],
  ['192.0.2.0/99,192.0.2.0/,2.1,/,[', [], ['192.0.2.1', 'core.test']],
])('no_proxy="%s" keeps %j direct, and not %j', (no_proxy, direct, proxied) => {
  setVariables({ https_proxy: 'a.test:1', no_proxy });
  expect([...direct, ...proxied].filter((host) => !proxyOf(`https://${host}`))).toEqual(direct);
});

test.each(['socks5://u:s3cret@a.test', 'http://u:s3cret@', 'http://u:s3cret%@a.test'])(
  'the proxy %s is refused without being quoted, but only for a call that needs it',
  (HTTPS_PROXY) => {
    setVariables({ HTTPS_PROXY });
    expect(() => temporalProxy('temporal.test')).toThrow(
      /^HTTPS_PROXY must be a URL with the scheme http, (?!.*s3cret)/,
    );
    expect(temporalProxy('localhost:7233')).toBeUndefined();
  },
);

test("Temporal's address and the proxy's have default ports", () => {
  setVariables({ https_proxy: 'a.test', no_proxy: 'inside.test:7233' });
  expect(withTemporalProxy({ address: 'outside.test' }).proxy).toEqual({
    type: 'http-connect',
    targetHost: 'a.test:80',
  });
  expect(withTemporalProxy({ address: 'inside.test' }).proxy).toBeUndefined();
});

describe('a call to an HTTP core', () => {
  async function setUp() {
    const core = createServer(({ url }, response) => response.end(url === '/large' ? 'x'.repeat(2 ** 21) : url));
    await once(core.listen(0, '127.0.0.1'), 'listening');
    const proxy = await startHttpProxy({ 'core.test:80': (core.address() as any).port });
    onTestFinished(() => [proxy.close(), core.close().closeAllConnections()]);
    return proxy;
  }
  const get = (url: string, path = 'clusters', query?: Record<string, string>) =>
    httpClient({ url, timeout: 20_000 })({ method: 'GET', path: [path], query, signal: new AbortController().signal });

  test('without TLS is forwarded, and its reply is still limited', async () => {
    const proxy = await setUp();
    setVariables({ http_proxy: proxy.url });
    expect(await get('http://core.test', 'clusters', { a: 'b' })).toMatchObject({ text: '/clusters?a=b' });
    expect(proxy.calls).toEqual(['GET core.test:80']);
    await expect(get('http://core.test', 'large')).rejects.toThrow('more than 1 MiB');
  });

  test('says that the proxy refused it', async () => {
    const proxy = await setUp();
    setVariables({ https_proxy: proxy.url, http_proxy: proxy.host });
    await expect(get('https://unknown.test')).rejects.toThrow(/Proxy.*403/);
    await expect(get('http://core.test')).rejects.toThrow(/Proxy.*407/);
    setVariables({ https_proxy: 'socks5://a.test' });
    await expect(get('https://core.test')).rejects.toThrow('https_proxy must be a URL with the scheme http or https');
  });
});
