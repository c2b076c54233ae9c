// The config names environment variables, and never holds a secret itself.
import { z } from 'zod';
import { ConfigError } from './config-error.js';

export const variableName = z.string().regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable');

/** `key` is the path of the config key that names the variable. */
export function secretIn(key: string, variable: string): string {
  // A value that came from a file often ends in a newline.
  const secret = process.env[variable]?.trim();
  if (!secret) throw new ConfigError(`${key}: the environment variable ${variable} is not set, or is empty`);
  if (!/^[!-~]+$/.test(secret)) throw new ConfigError(`${key}: ${variable} must hold visible ASCII, with no spaces`);
  return secret;
}
