// Finds what is new between two reads of a log.

/** How many characters two reads must share to count as one text whose window has moved. */
const MIN_OVERLAP = 256;

/** What to print after `before` has been printed, so that the reader has seen all of `now`. */
export function newIn(now: string, before: string): string {
  const continued = continuation(now, before);
  if (continued !== undefined) return continued;
  const lines = changedLines(now, before);
  return lines && !before.endsWith('\n') ? `\n${lines}` : lines;
}

/** Undefined unless `now` begins with the end of `before`, as when a log has grown or its window has moved. */
function continuation(now: string, before: string): string | undefined {
  const beginning = now.slice(0, Math.min(MIN_OVERLAP, before.length));
  for (let from = before.indexOf(beginning); from !== -1; from = before.indexOf(beginning, from + 1)) {
    if (now.startsWith(before.slice(from))) return now.slice(before.length - from);
  }
  return undefined;
}

/** For a text that was rewritten. An indented line means little alone, so it comes with the heading above it. */
function changedLines(now: string, before: string): string {
  const known = new Set(withHeadings(before).map(({ heading, line }) => heading + line.trimEnd()));
  let [shown, text] = ['', ''];
  for (const { heading, line } of withHeadings(now)) {
    if (known.has(heading + line.trimEnd())) continue;
    text += heading === shown ? line : heading + line;
    shown = heading || line;
  }
  return text;
}

function withHeadings(text: string): { heading: string; line: string }[] {
  let last = '';
  return text.split(/(?<=\n)/).map((line) => {
    if (/^[ \t]/.test(line)) return { heading: last, line };
    last = line;
    return { heading: '', line };
  });
}
