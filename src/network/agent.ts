// Sends undici's and fetch's calls directly or through the environment's proxy, origin by origin.
import { Agent, Pool, ProxyAgent, setGlobalDispatcher } from 'undici';
import { proxyFor } from './proxy.js';

/** undici's own EnvHttpProxyAgent would send loopback to the proxy, and it knows no CIDR block in no_proxy. */
export function proxyAwareAgent(options: Pool.Options = {}): Agent {
  const poolOf = (origin: string | URL, own?: object): Pool => new Pool(origin, { ...options, ...own });
  return new Agent({
    factory(origin) {
      const proxy = proxyFor(new URL(origin), ['http', 'https']);
      // Many proxies allow CONNECT only to port 443, so a call without TLS is not tunneled.
      return proxy ? new ProxyAgent({ uri: proxy.href, proxyTunnel: false, factory: poolOf }) : poolOf(origin);
    },
  });
}

/** Covers every call of this process that names no agent: webhooks, OIDC, and the CLI's calls to the API. */
export function routeHttpCalls(): void {
  setGlobalDispatcher(proxyAwareAgent());
}
