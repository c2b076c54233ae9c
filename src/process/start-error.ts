/** An error that stops a command and that the user can act on. It is printed as one line, with no stack trace. */
export class StartError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
