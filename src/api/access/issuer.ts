// The OIDC issuer's discovery document and signing keys.
import { createRemoteJWKSet, type RemoteJWKSet } from 'jose';
import { LRUCache } from 'lru-cache';
import { allowInsecureRequests, discovery, type ServerMetadata } from 'openid-client';
import { isSecureUrl, type OidcConfig } from '../../config/oidc.js';
import { MINUTE } from '../../rule/time.js';

const CALL_TIMEOUT_MS = 5000;
/** How long the document and the keys are kept. A key that the issuer has withdrawn is trusted for this long at most. */
const TTL_MS = 10 * MINUTE;
/** A token with an unknown key has the keys fetched again, but no more often than this. */
export const KEY_COOLDOWN_MS = 1000;

export interface Discovered {
  metadata: ServerMetadata;
  keys: RemoteJWKSet;
}

export class Issuer {
  private readonly cache = new LRUCache<string, Discovered>({
    max: 1,
    ttl: TTL_MS,
    fetchMethod: () => this.fetchDocument(),
  });

  constructor(readonly config: OidcConfig) {}

  /** Rejects if the issuer does not answer, or its document is of no use. A failure is not cached. */
  discover(): Promise<Discovered> {
    return this.cache.forceFetch(this.config.issuer);
  }

  private async fetchDocument(): Promise<Discovered> {
    const { issuer, audience } = this.config;
    const url = new URL(issuer);
    // The config allows http only on loopback.
    const execute = url.protocol === 'http:' ? [allowInsecureRequests] : [];
    const client = await discovery(url, audience, undefined, undefined, { execute, timeout: CALL_TIMEOUT_MS / 1000 });
    const metadata = client.serverMetadata();
    const keysUrl = metadata.jwks_uri ?? '';
    if (!isSecureUrl(keysUrl)) throw new Error('its discovery document has no https:// URL in "jwks_uri"');
    const options = { timeoutDuration: CALL_TIMEOUT_MS, cooldownDuration: KEY_COOLDOWN_MS, cacheMaxAge: TTL_MS };
    return { metadata, keys: createRemoteJWKSet(new URL(keysUrl), options) };
  }
}
