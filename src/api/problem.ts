import { STATUS_CODES } from 'node:http';
import { LIMITS, truncate } from '../rule/limits.js';
import { Refused } from '../rule/refusal.js';
import { type Problem, type ProblemCode, PROBLEMS } from './responses.js';

export const PROBLEM_TYPE = 'application/problem+json';
export const BODY_TOO_LARGE = `body: must be at most ${LIMITS.bodyBytes / 1024} KiB`;

/** An error that the API layer raises itself. The client gets it as a problem document. */
export class ApiError extends Error {
  constructor(
    readonly code: ProblemCode,
    message: string,
  ) {
    super(message);
  }
}

/** The message of an unexpected error goes only to the log, never to the client. */
export function problemOf(error: unknown, ofWrite = false): Problem {
  const found = problemFor(error);
  if (!ofWrite || found.code !== 'unavailable') return found;
  // The API layer raises its own errors before it calls the service.
  return { ...found, mayHaveApplied: error instanceof Refused && error.mayHaveApplied };
}

function problemFor(error: unknown): Problem {
  if (error instanceof Refused)
    return { ...problem(error.refusal.code, error.message), operation: error.refusal.operation };
  if (error instanceof ApiError) return problem(error.code, error.message);
  // Express's body reader and file server mark client errors with a status.
  if (error instanceof Error && 'status' in error) {
    if (error.status === 400) return problem('invalid', `body: ${error.message}`);
    if (error.status === 412) return problem('invalid', error.message);
    if (error.status === 413) return problem('too-large', BODY_TOO_LARGE);
    if (error.status === 415) return problem('not-json', `Content-Encoding: ${error.message}`);
  }
  return problem('internal', PROBLEMS.internal.meaning);
}

function problem(code: ProblemCode, detail: string): Problem {
  const { status } = PROBLEMS[code];
  return { type: 'about:blank', title: STATUS_CODES[status] ?? code, status, code, detail: truncate(detail) };
}
