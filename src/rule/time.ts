export const MINUTE = 60_000;

export function iso(time: number): string {
  return new Date(time).toISOString();
}

/** Formats milliseconds as minutes, which are the rule's unit, or as seconds when they are less than a minute. */
export function formatDuration(duration: number): string {
  const [amount, unit] = duration < MINUTE ? [duration / 1000, 's'] : [duration / MINUTE, 'min'];
  return `${Math.round(amount * 10) / 10} ${unit}`;
}
