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

/** For a text that was rewritten. */
function changedLines(now: string, before: string): string {
  const known = new Set(before.split('\n'));
  const lines = now.split(/(?<=\n)/);
  return lines.filter((line) => !known.has(line.replace(/\n$/, ''))).join('');
}
