/** A reason not to start, or not to go on, that the user can act on. It is printed as one line, with no stack. */
export class StartError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
