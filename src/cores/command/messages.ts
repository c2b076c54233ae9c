// Turns a program's output into messages that are safe to show to users and to store in Temporal's history.
import { stripVTControlCharacters } from 'node:util';
import { blankCredentials } from '../credential-shapes.js';

const MAX_OUTPUT_LENGTH = 1500;
/** Redacting a value such as "1" or "on" would garble every message, and give the value away. */
const MIN_SECRET_LENGTH = 4;

/** Variables by name. */
export type Variables = Record<string, string>;

/** Replaces each secret, and each line of it, with its variable's name. JSON and URL encodings are replaced too. */
export function redact(text: string, secrets: Variables): string {
  const forms = Object.entries(secrets).flatMap(([name, value]) =>
    [value, ...value.split('\n')]
      .map((part) => part.trim())
      .filter((part) => part.length >= MIN_SECRET_LENGTH)
      .flatMap((part) => [part, JSON.stringify(part).slice(1, -1), encodeURIComponent(part)])
      .map((form) => ({ form, name })),
  );
  // Replace the longest first, because one value may contain another.
  forms.sort((a, b) => b.form.length - a.form.length);
  return forms.reduce((rest, { form, name }) => rest.replaceAll(form, `[${name}]`), stripVTControlCharacters(text));
}

/**
 * Appends the end of the output to a sentence such as "The start program exited with 1". The output is redacted before
 * it is truncated, so that no secret is cut in half.
 */
export function withOutput(
  sentence: string,
  output: string,
  secrets: Variables,
  maxLength = MAX_OUTPUT_LENGTH,
): string {
  const text = blankCredentials(redact(output, secrets)).trim();
  if (!text) return `${sentence}.`;
  return `${sentence}: ${text.length > maxLength ? `…${text.slice(-maxLength)}` : text}`;
}

export function describeExit(code: number | null | undefined, signal: string | null | undefined): string {
  return signal ? `was killed by ${signal}` : `exited with ${code}`;
}
