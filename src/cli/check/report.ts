import { messageOf } from '../../process/start-error.js';
import { sanitize } from '../terminal.js';

/** The result of one check. The text of a failure ends with the fix. */
export interface Finding {
  ok: boolean;
  /** The check passed, but needs a person's attention. */
  warn?: boolean;
  subject: string;
  text: string;
}

export async function findingOf(subject: string, check: () => Promise<string>): Promise<Finding> {
  try {
    return { ok: true, subject, text: await check() };
  } catch (error) {
    return { ok: false, subject, text: messageOf(error) };
  }
}

/** Prints one line, and sets the command's exit code if the check failed. */
export function report({ ok, warn, subject, text }: Finding): boolean {
  const passed = warn ? 'WARN' : 'ok';
  printLine(ok ? passed : 'FAIL', text ? `${subject}: ${text}` : subject);
  if (!ok) process.exitCode ||= 1;
  return ok;
}

export function printLine(label: string, text: string): void {
  console.log(`${label.padEnd(4)}  ${sanitize(text)}`);
}
