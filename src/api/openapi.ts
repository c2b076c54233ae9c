import { createRequire } from 'node:module';
import { z } from 'zod';
import { HOLDERS, type Permission } from '../config/roles.js';
import { PROBLEM_TYPE } from './problem.js';
import { report } from './report-schema.js';
import * as requests from './requests.js';
import * as responses from './responses.js';
import { problemCodesOf, type Route } from './route.js';

type Json = Record<string, unknown>;

const COMPONENTS: Record<string, z.ZodType> = {
  CreateRequest: requests.createRequest,
  ScaleRequest: requests.scaleRequest,
  GroupRequest: requests.groupRequest,
  UpgradeRequest: requests.upgradeRequest,
  AdoptRequest: requests.adoptRequest,
  RetryRequest: requests.retryRequest,
  Cluster: responses.cluster,
  ClusterPage: responses.clusterPage,
  Operation: responses.operation,
  OperationPage: responses.operationPage,
  Event: responses.event,
  Run: responses.run,
  Counts: responses.counts,
  Deadlines: responses.deadlines,
  Report: report,
  Session: responses.session,
  SignIn: responses.signIn,
  Sync: responses.sync,
  Health: responses.health,
  Problem: responses.problem,
};

export function openApiDocument(routes: readonly Route[]): Json {
  const { version, description } = createRequire(import.meta.url)('../../package.json') as Record<string, string>;
  const paths: Record<string, Json> = {};
  for (const route of routes) paths[route.path] = { ...paths[route.path], [route.method]: operationOf(route) };
  return {
    openapi: '3.1.0',
    info: { title: 'Dogwatch', version, description },
    servers: [{ url: '/' }],
    paths,
    components: {
      schemas: components(),
      securitySchemes: {
        token: { type: 'http', scheme: 'bearer', description: 'An API token, or a JWT of the OIDC issuer.' },
      },
    },
  };
}

function operationOf(route: Route): Json {
  const { id, summary, permission, params, query, headers, body, success } = route;
  const successResponse = {
    description: success.description,
    headers: success.location && header('Location', 'Where to read the result.', 'string'),
    // A schema describes the parsed text. Dogwatch passes the text on without checking it, so its schema is empty.
    content: success.type ? { [success.type]: { schema: {} } } : success.schema && content(success.schema),
  };
  const problems = [...problemCodesOf(route)].map(
    (code) => [responses.PROBLEMS[code].status, problemResponse(code)] as const,
  );
  return {
    operationId: id,
    summary,
    description: permission ? accessNote(permission, route) : undefined,
    security: permission ? [{ token: [] }] : [],
    parameters: [
      ...parameters('path', params),
      ...parameters('query', query),
      ...parameters('header', headers),
      ...(permission ? parameters('header', requests.callerHeaders) : []),
    ],
    requestBody: body && { required: !body.safeParse({}).success, content: content(body) },
    responses: { [success.status]: successResponse, ...Object.fromEntries(problems) },
  };
}

function accessNote(permission: Permission, { allTenants }: Route): string {
  const { roles, staffOnly } = HOLDERS[permission];
  const needs = `${staffOnly ? 'a staff token with ' : ''}the role ${roles.join(' or ')}`;
  const header = `A staff token ${allTenants ? 'need not' : 'must'} send ${requests.TENANT_HEADER}.`;
  return `Where sign-in is configured, this route needs ${needs}. ${header}`;
}

function problemResponse(code: responses.ProblemCode): Json {
  return {
    description: responses.PROBLEMS[code].meaning,
    headers: ['unavailable', 'rate-limited'].includes(code)
      ? header('Retry-After', 'Seconds to wait.', 'integer')
      : undefined,
    content: content(responses.problem, PROBLEM_TYPE),
  };
}

function header(name: string, description: string, type: string): Json {
  return { [name]: { description, required: true, schema: { type } } };
}

function parameters(location: string, fields: Route['params']): Json[] {
  return Object.entries<z.ZodType>(fields?.shape ?? {}).map(([name, field]) => {
    const { description, ...schema } = embedded(z.toJSONSchema(field));
    return { name, in: location, required: !field.safeParse(undefined).success, description, schema };
  });
}

function content(schema: z.ZodType, type = 'application/json'): Json {
  const name = Object.keys(COMPONENTS).find((key) => COMPONENTS[key] === schema);
  return { [type]: { schema: name ? { $ref: uri(name) } : embedded(z.toJSONSchema(schema)) } };
}

/**
 * The schemas are converted in input mode, so that responses allow new fields and fields with defaults are optional.
 */
function components(): Json {
  const registry = z.registry<{ id: string }>();
  for (const [id, schema] of Object.entries(COMPONENTS)) registry.add(schema, { id });
  const { schemas } = z.toJSONSchema(registry, { uri, io: 'input', unrepresentable: 'any' });
  return Object.fromEntries(Object.entries(schemas).map(([name, schema]) => [name, embedded(schema)]));
}

function uri(name: string): string {
  return `#/components/schemas/${name}`;
}

/** Removes `$schema` and `$id`, which belong only in a standalone schema document. */
function embedded(schema: Json): Json {
  return Object.fromEntries(Object.entries(schema).filter(([key]) => key !== '$schema' && key !== '$id'));
}
