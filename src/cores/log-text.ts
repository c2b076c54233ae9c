// Makes an attempt's output fit to be shown. The command core's supervisor loads this file, so it imports no package.
import { stripVTControlCharacters } from 'node:util';
import { LIMITS } from '../rule/limits.js';
import { BLANK, blankCredentials } from './credential-shapes.js';

/** How much a core reads of a long log. A secret that straddles the final cut is then still whole when it is blanked. */
export const RAW_LOG_BYTES = 4 * LIMITS.logBytes;

/** The rest of a line that was cut. A longer one stays, because it may be all that there is. */
const CUT_LINE = /^[^\r\n]{0,65536}[\r\n]/;
/** The rest of a private key whose first line was cut off. Its lines may each have a prefix, such as a time. */
const CUT_KEY = /^[\s\S]{0,16384}?-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----/;
/** A window title or a hyperlink. Node recognizes only those that have no space. */
// eslint-disable-next-line no-control-regex
const OPERATING_SYSTEM_COMMAND = /\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;

/** Credentials are blanked before the text is cut, because half of a credential is not recognized. */
export function cleanLog(output: string): string {
  const blanked = blankCredentials(plainText(output)).replace(CUT_KEY, BLANK);
  return endOf(Buffer.from(blanked), LIMITS.logBytes);
}

/** Leaves nothing that a terminal would obey. Call it before blanking, because a color code can split a secret. */
export function plainText(output: string): string {
  return stripVTControlCharacters(output.replace(OPERATING_SYSTEM_COMMAND, ''))
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\n\t]/gu, '');
}

/** The last `maxBytes` at most, beginning with a whole line, or else with a whole character. */
export function endOf(bytes: Buffer, maxBytes: number): string {
  if (bytes.length <= maxBytes) return bytes.toString();
  let start = bytes.length - maxBytes;
  // The second and later bytes of a UTF-8 character begin with the bits 10.
  while ((bytes[start] ?? 0) >> 6 === 0b10) start += 1;
  const text = bytes.toString('utf8', start);
  return bytes[start - 1] === 0x0a ? text : text.replace(CUT_LINE, '');
}
