// Explains why an existing script cannot be run. The system says only ENOENT, as if the script itself were missing.
import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';

/**
 * Returns the problem in a program's `#!` line and how to fix it. Returns undefined if no problem is certain, or if the
 * program is not a script. `path` is the program's PATH, which differs from a supervisor's own PATH.
 */
export async function shebangProblem(program: string, path?: string): Promise<string | undefined> {
  const line = await shebangOf(await find(program, path));
  if (!line) return undefined;
  const [first = '', second = ''] = line.split(/[ \t]+/);
  const needed = basename(first) === 'env' && /^[^-=][^=]*$/.test(second) ? [first, second] : [first];
  // Some interpreters, such as perl, accept a CR after their options. No shell does.
  if (needed.some((name) => name.endsWith('\r')) || (first.endsWith('sh') && line.endsWith('\r'))) {
    return 'its first line ends in CRLF. Save it with LF line endings';
  }
  for (const name of needed) {
    if (!(await find(name, path)))
      return `the interpreter in its first line, ${name}, is missing. Install it, or fix that line`;
  }
  return undefined;
}

async function shebangOf(file: string | null): Promise<string | undefined> {
  // A binary may be executable and not readable.
  const head = file ? await text(createReadStream(file, { end: 511 })).catch(() => '') : '';
  return /^#![ \t]*([^\n]*)/.exec(head)?.[1];
}

async function find(program: string, path?: string): Promise<string | null> {
  // Loaded late, so that a supervisor whose program succeeds stays small.
  const { default: which } = await import('which');
  return which(program, { path, nothrow: true });
}
