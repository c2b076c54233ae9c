// Shortens Cluster API's summary of several conditions to those that say what is wrong.
const BULLET = /^(\s*)\* (.*)$/;
/** A condition that ends like this only waits for an earlier step. */
const FOLLOW_ON =
  /: (?:WaitingFor\w+|Waiting for (?:Cluster control plane to be initialized|\S+ to report spec\.providerID|a Node with spec\.providerID .*))$/;

/** Cluster API's messages are often lists of bullets. */
export function oneLine(message: string): string {
  const lines = message.split('\n').map((line) => line.replace(/^\s*\* /, '').trim());
  return lines.filter(Boolean).join('; ').replaceAll(':; ', ': ');
}

/** One line without the follow-on conditions. The first condition always stays, because it waits for none of the rest. */
export function causeOf(message: string): string {
  const lines = message.split('\n').filter((line) => line.trim());
  const first = lines.findIndex((line) => !isHeading(line));
  const kept = lines.filter((line, index) => index <= first || !BULLET.test(line) || !FOLLOW_ON.test(line));
  const hasContent = (index: number): boolean => {
    const next = kept.slice(index + 1);
    const end = next.findIndex((line) => depthOf(line) <= depthOf(kept[index] ?? ''));
    return next.slice(0, end < 0 ? undefined : end).some((line) => !isHeading(line));
  };
  return oneLine(kept.filter((line, index) => !isHeading(line) || hasContent(index)).join('\n')) || oneLine(message);
}

function isHeading(line: string): boolean {
  return BULLET.test(line) && line.trimEnd().endsWith(':');
}

/** A line that is no bullet continues the bullet above it. */
function depthOf(line: string): number {
  return BULLET.exec(line)?.[1]?.length ?? Infinity;
}
