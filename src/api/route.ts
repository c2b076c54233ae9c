// The types of the route table, from which both the Express routes and the OpenAPI document are built.
import type { z } from 'zod';
import type { Config } from '../config/config.js';
import type { Role } from '../config/tokens.js';
import type { Cores } from '../cores/core.js';
import type { Caller, ClusterService } from '../service/cluster-service.js';
import type { ProblemCode } from './responses.js';

export interface Services {
  service: ClusterService;
  cores: Cores;
  config: Pick<Config, 'speed' | 'policy' | 'cores'>;
  /** The namespace's list of workflows in the Temporal web UI. */
  workflowsUrl?: string;
}

/** Who sent a request. */
export interface Identity {
  /** The token's name. There is none when no tokens are configured. */
  name?: string;
  /** The caller's own tenant, which is `ALL_TENANTS` for a staff token. */
  tenant: string;
  role: Role;
  /** The caller may name any tenant. */
  staff: boolean;
}

/** What the access checks have settled. */
export interface Grant {
  identity: Identity;
  /** Has the tenant that this request is for. */
  caller: Caller;
}

/** What a handler has besides the request. A route that is open to everyone gets no `Grant`. */
export interface Context extends Services, Grant {
  /** The OpenAPI document. */
  document: Record<string, unknown>;
}

export interface Input<Params = unknown, Query = unknown, Headers = unknown, Body = unknown> {
  params: Params;
  query: Query;
  headers: Headers;
  body: Body;
}

export type Fields<T> = z.ZodType<T> & Pick<z.ZodObject, 'shape'>;

export interface SuccessResponse<Result> {
  status: 200 | 201 | 202 | 204;
  description: string;
  /** A response without a schema has no body. */
  schema?: z.ZodType<Result>;
  /** The content type of a text result. Without it, the result is sent as JSON. */
  type?: string;
  location?(result: Result): string;
}

export interface Route<Params = unknown, Query = unknown, Headers = unknown, Body = unknown, Result = unknown> {
  /** OpenAPI's operationId. */
  id: string;
  method: 'get' | 'post' | 'put' | 'delete';
  /** Path parameters are written in braces. */
  path: string;
  summary: string;
  /** The minimum role that may call the route. Null means that the route is open to everyone. */
  role: Role | null;
  /** Only staff may call the route. */
  staffOnly?: true;
  /** Staff need not name a tenant, and the request is then for `ALL_TENANTS`. Any other route is for one tenant. */
  allTenants?: true;
  /** A path with an invalid parameter cannot name a resource, so it gets 404. */
  params?: Fields<Params>;
  query?: Fields<Query>;
  headers?: Fields<Headers>;
  /** An empty body reads as {}. */
  body?: z.ZodType<Body>;
  success: SuccessResponse<Result>;
  /** The problem codes that the handler may throw. `problemCodesOf` adds those that come from reading the request. */
  problems: ProblemCode[];
  handle(input: Input<Params, Query, Headers, Body>, context: Context): NoInfer<Result | Promise<Result>>;
}

/** Infers the types of a route's handler from the route's schemas. */
export function route<Params, Query, Headers, Body, Result>(row: Route<Params, Query, Headers, Body, Result>): Route {
  return row;
}

export function problemCodesOf({ role, params, body, problems }: Route): Set<ProblemCode> {
  const all = new Set<ProblemCode>(['invalid', 'headers-too-large', 'internal', ...problems]);
  if (role) all.add('unauthorized').add('forbidden').add('rate-limited');
  if (params) all.add('not-found');
  if (body) all.add('too-large').add('not-json');
  return all;
}
