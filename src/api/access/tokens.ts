// Sign-in with the tokens of the config.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { Logger } from 'pino';
import { secretOf, type Token } from '../../config/tokens.js';
import { type Authenticator, type Principal, principalFrom } from './principal.js';

/** How long a secret works after it has left its file. */
const FILE_TTL_MS = 1000;
/** An unknown token may be a file's new secret, so it has the files read again, but no more often than this. */
const MIN_FILE_TTL_MS = 50;

export function tokenAuthenticator(tokens: Token[], logger: Logger): Authenticator {
  const known = tokens.map((token, index) => new KnownToken(token, index, logger));

  function find(digest: Buffer, ttlMs: number): Principal | undefined {
    // The digests all have the same length and all are compared, so the timing reveals nothing about any secret.
    const [match, ...others] = known.filter((token) => token.matches(digest, ttlMs));
    if (!match || others.length === 0) return match?.principal;
    const names = [match, ...others].map(({ principal }) => principal.name);
    logger.warn({ tokens: names }, 'These tokens have the same secret, so it is refused');
    return undefined;
  }

  return (bearer) => {
    const digest = digestOf(bearer);
    return Promise.resolve(find(digest, FILE_TTL_MS) ?? find(digest, MIN_FILE_TTL_MS));
  };
}

class KnownToken {
  readonly principal: Principal;
  /** Undefined while the token's file holds no usable secret. */
  private digest?: Buffer;
  private readAt = performance.now();

  constructor(
    private readonly token: Token,
    private readonly index: number,
    private readonly logger: Logger,
  ) {
    this.principal = principalFrom(token);
    this.digest = digestOf(token.secret);
  }

  matches(digest: Buffer, ttlMs: number): boolean {
    if (this.token.tokenFile !== undefined && performance.now() - this.readAt > ttlMs) this.readAgain();
    return this.digest !== undefined && timingSafeEqual(this.digest, digest);
  }

  /** The file is read by its path, because Kubernetes replaces a mounted Secret by swapping a symbolic link. */
  private readAgain(): void {
    this.readAt = performance.now();
    try {
      this.digest = digestOf(secretOf(this.token, this.index));
    } catch (error) {
      if (this.digest) this.logger.warn(`${(error as Error).message}. The token is refused until that is fixed.`);
      this.digest = undefined;
    }
  }
}

function digestOf(secret: string): Buffer {
  return createHash('sha256').update(secret).digest();
}
