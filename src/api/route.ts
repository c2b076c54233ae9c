// The types of the route table, from which both the Express routes and the OpenAPI document are built.
import type { z } from 'zod';
import type { Config } from '../config/config.js';
import type { Permission } from '../config/roles.js';
import type { Cores } from '../cores/core.js';
import type { Caller, ClusterService } from '../service/cluster-service.js';
import type { Issuer } from './access/issuer.js';
import type { Principal } from './access/principal.js';
import type { ProblemCode } from './responses.js';

export interface Services {
  service: ClusterService;
  cores: Cores;
  config: Pick<Config, 'speed' | 'policy' | 'cores' | 'tokens'>;
  /** The namespace's list of workflows in the Temporal web UI. */
  workflowsUrl?: string;
}

/** What the access checks have settled. */
export interface Grant {
  principal: Principal;
  /** Has the tenant that this request is for. */
  caller: Caller;
}

/** What a handler has besides the request. A route that is open to everyone gets no `Grant`. */
export interface Context extends Services, Grant {
  /** The OpenAPI document. */
  document: Record<string, unknown>;
  issuer?: Issuer;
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
  /** What the caller needs. Null means that the route is open to everyone. */
  permission: Permission | null;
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

export function problemCodesOf({ permission, params, body, problems }: Route): Set<ProblemCode> {
  const all = new Set<ProblemCode>(['invalid', 'too-slow', 'headers-too-large', 'internal', ...problems]);
  // Any sign-in may need the OIDC issuer.
  if (permission) all.add('unauthorized').add('forbidden').add('rate-limited').add('unavailable');
  if (params) all.add('not-found');
  if (body) all.add('too-large').add('not-json');
  return all;
}
