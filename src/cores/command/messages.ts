// Turns a program's output into messages that are safe to show to users and to store in Temporal's history.
import { blankCredentials } from '../credential-shapes.js';
import { plainText } from '../log-text.js';

const MAX_OUTPUT_LENGTH = 1500;
/** Redacting a value such as "1" or "on" would garble every message, and give the value away. */
const MIN_SECRET_LENGTH = 4;

/** Variables by name. */
export type Variables = Record<string, string>;

/** Replaces each secret, and each line of it, with its variable's name. JSON and URL encodings are replaced too. */
export function redact(text: string, secrets: Variables): string {
  return formsOf(secrets).reduce((rest, { form, name }) => rest.replaceAll(form, `[${name}]`), plainText(text));
}

/** Output is written in blocks, so it can end in the middle of a secret, which `redact` would not recognize. */
export function redactOutput(output: string, secrets: Variables): string {
  return redact(withoutUnfinishedSecret(output, secrets), secrets);
}

function withoutUnfinishedSecret(output: string, secrets: Variables): string {
  const forms = formsOf(secrets).map(({ form }) => form);
  const lastLine = output.slice(output.lastIndexOf('\n') + 1);
  for (let length = Math.min(lastLine.length, forms[0]?.length ?? 0); length >= MIN_SECRET_LENGTH; length--) {
    const end = lastLine.slice(-length);
    if (forms.includes(end)) break;
    if (forms.some((form) => form.startsWith(end))) return output.slice(0, -length);
  }
  return output;
}

/** The longest is first, because one value may contain another. */
function formsOf(secrets: Variables): { form: string; name: string }[] {
  const forms = Object.entries(secrets).flatMap(([name, value]) =>
    [value, ...value.split('\n')]
      .map((part) => part.trim())
      .filter((part) => part.length >= MIN_SECRET_LENGTH)
      .flatMap((part) => [part, JSON.stringify(part).slice(1, -1), encodeURIComponent(part)])
      .map((form) => ({ form, name })),
  );
  return forms.sort((a, b) => b.form.length - a.form.length);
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
