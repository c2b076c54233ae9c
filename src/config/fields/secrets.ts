// The config names environment variables and files, and never holds a secret itself.
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { z } from 'zod';
import { ConfigError } from './config-error.js';
import { KIB, readLimitedSync, TooLarge } from './files.js';

/** A token travels in a header, and Node takes no more than this for all of a request's headers. */
const MAX_SECRET_FILE_BYTES = 16 * KIB;

export const variableName = z.string().regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable');

/** `key` is the path of the config key that names the variable. */
export function secretIn(key: string, variable: string): string {
  // A value that came from a file often ends in a newline.
  const secret = process.env[variable]?.trim();
  if (!secret) throw new ConfigError(`${key}: the environment variable ${variable} is not set, or is empty`);
  return checked(key, variable, secret);
}

export function secretInFile(key: string, path: string): string {
  let secret: string;
  try {
    secret = legacyHookDecode(readLimitedSync(path, MAX_SECRET_FILE_BYTES)).trim();
  } catch (error) {
    if (error instanceof TooLarge) throw new ConfigError(`${key}: ${error.message}`);
    throw new ConfigError(`${key}: ${path} cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
  if (!secret) throw new ConfigError(`${key}: ${path} is empty`);
  return checked(key, path, secret);
}

function checked(key: string, source: string, secret: string): string {
  if (!/^[!-~]+$/.test(secret)) throw new ConfigError(`${key}: ${source} must hold visible ASCII, with no spaces`);
  return secret;
}
