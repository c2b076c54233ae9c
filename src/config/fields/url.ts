import { z } from 'zod';

/** `hint` ends the error message for a URL that holds credentials. */
export function httpUrl(hint: string): z.ZodURL {
  return z
    .url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL', abort: true })
    .refine((url) => !new URL(url).username && !new URL(url).password, `must hold no credentials: ${hint}`);
}

/** A URL to which paths are added. */
export function baseUrl(hint: string): z.ZodURL {
  return httpUrl(hint).refine((url) => !/[?#]/.test(url), 'must have no query or fragment');
}
