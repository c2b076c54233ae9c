import { messageOf } from '../../process/start-error.js';

/** What was found of one thing. The text of a fault ends with its mend. */
export interface Finding {
  ok: boolean;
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

/** Prints a line, and makes a fault the command's exit code. */
export function report({ ok, subject, text }: Finding): boolean {
  printLine(ok ? 'ok' : 'FAIL', text ? `${subject}: ${text}` : subject);
  if (!ok) process.exitCode ||= 1;
  return ok;
}

/** A core's words may hold line breaks and a terminal's escape codes. */
export function printLine(label: string, text: string): void {
  console.log(`${label.padEnd(4)}  ${text.replace(/[\s\p{Cc}]+/gu, ' ').trim()}`);
}
