import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import express, { type Request, type RequestHandler } from 'express';
import { z } from 'zod';
import { LIMITS } from '../rule/limits.js';
import { ApiError, BODY_TOO_LARGE } from './problem.js';
import { emptyObject } from './requests.js';
import type { Fields, Input, Route } from './route.js';

/** Express's body reader would wait for the whole of such a body before it refused it. */
const checkLength: RequestHandler = (request, _response, next) => {
  if (Number(request.get('content-length')) > LIMITS.bodyBytes) throw new ApiError('too-large', BODY_TOO_LARGE);
  next();
};

/** Accepts every content type, because only a non-empty body has to be JSON. */
export const readBytes: RequestHandler[] = [checkLength, express.raw({ type: () => true, limit: LIMITS.bodyBytes })];

/** Express's query parser would pass a malformed escape on as text. */
export const checkEscapes: RequestHandler = (request, _response, next) => {
  try {
    decodeURIComponent(request.url);
  } catch {
    throw new ApiError('invalid', 'The URL has malformed percent-encoding.');
  }
  next();
};

/** Validates a request against its route's schemas. */
export function inputOf(route: Route, request: Request): Input {
  return {
    params: route.params && parse(route.params, request.params, 'not-found'),
    query: parse(route.query ?? emptyObject, request.query),
    headers: route.headers && headersOf(route.headers, request),
    body: route.body && parse(route.body, jsonOf(request)),
  };
}

function headersOf<T>(schema: Fields<T>, request: Request): T {
  return parse(schema, Object.fromEntries(Object.keys(schema.shape).map((name) => [name, request.get(name)])));
}

function jsonOf(request: Request): unknown {
  const bytes = request.body as Buffer | undefined;
  if (!bytes?.length) return {};
  if (!request.is('application/json')) throw new ApiError('not-json', 'Content-Type: must be application/json');
  try {
    return JSON.parse(new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    throw new ApiError('invalid', `body: is not valid JSON: ${(error as Error).message}`);
  }
}

export function parse<T>(schema: z.ZodType<T>, value: unknown, code: 'invalid' | 'not-found' = 'invalid'): T {
  const result = schema.safeParse(value, { error: plainMessage });
  if (result.success) return result.data;
  throw new ApiError(code, result.error.issues.flatMap(formatIssue).join('; '));
}

function plainMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return 'is required';
  if (issue.code !== 'too_small' && issue.code !== 'too_big') return undefined;
  const bound = issue.code === 'too_small' ? `at least ${issue.minimum}` : `at most ${issue.maximum}`;
  return ['array', 'string'].includes(issue.origin) ? `must have a length of ${bound}` : `must be ${bound}`;
}

function formatIssue(issue: z.core.$ZodIssue): string[] {
  if (issue.code !== 'unrecognized_keys') return [`${fieldAt(issue.path)}: ${issue.message}`];
  return issue.keys.map((key) => `${fieldAt([...issue.path, key])}: is not a known field`);
}

function fieldAt(path: PropertyKey[]): string {
  return (path.length === 1 ? String(path[0]) : z.core.toDotPath(path)) || 'body';
}
