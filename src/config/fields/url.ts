import { z } from 'zod';

/** `instead` says what takes the place of credentials in the URL. */
export function httpUrl(instead: string): z.ZodURL {
  return z
    .url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL', abort: true })
    .refine((url) => !new URL(url).username && !new URL(url).password, `must hold no credentials: ${instead}`);
}

/** A URL to which paths are added. */
export function baseUrl(instead: string): z.ZodURL {
  return httpUrl(instead).refine((url) => !/[?#]/.test(url), 'must have no query or fragment');
}
