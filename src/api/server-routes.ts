// The routes that describe the server itself, as opposed to its clusters.
import { z } from 'zod';
import { phasesFor } from '../rule/deadlines.js';
import { timeoutsOf } from '../rule/policy.js';
import { may } from './access/principal.js';
import { chooseCore } from './choose-core.js';
import * as requests from './requests.js';
import * as responses from './responses.js';
import { type Route, route } from './route.js';

export const SERVER_ROUTES: readonly Route[] = [
  route({
    id: 'getDeadlines',
    method: 'get',
    path: '/v1/deadlines',
    summary: 'Read the phase lengths that an operation would get',
    permission: 'read',
    allTenants: true,
    query: requests.deadlinesQuery,
    success: { status: 200, description: 'The lengths of the three phases.', schema: responses.deadlines },
    problems: [],
    handle({ query }, { config: { speed, policy } }) {
      const [core, timeouts] = chooseCore(Object.entries(policy.timeouts), query.core);
      const phases = phasesFor(query.kind, query.add, timeoutsOf(policy, core, query.group) ?? timeouts);
      return { core, speed, phases };
    },
  }),
  route({
    id: 'getSession',
    method: 'get',
    path: '/v1/session',
    summary: 'Read the identity of the caller and the configured cores',
    permission: 'read',
    allTenants: true,
    success: { status: 200, description: 'The caller and the server.', schema: responses.session },
    problems: [],
    handle: (_input, { principal, config, workflowsUrl }) => ({
      token: principal.name ?? null,
      tenant: principal.tenant,
      role: principal.role,
      staff: principal.staff,
      permissions: [...principal.permissions],
      cores: Object.entries(config.cores).map(([name, { type, readOnly = false, discover = false }]) => ({
        name,
        type,
        features: config.policy.features?.[name] ?? [],
        readOnly,
        discover,
      })),
      // The Temporal web UI shows every tenant.
      workflowsUrl: (may(principal, 'inspect') ? workflowsUrl : null) ?? null,
    }),
  }),
  route({
    id: 'getSignIn',
    method: 'get',
    path: '/sign-in',
    summary: 'Read which ways to sign in are configured',
    permission: null,
    success: { status: 200, description: 'The ways to sign in. Nothing in it is secret.', schema: responses.signIn },
    problems: [],
    async handle(_input, { config, issuer }) {
      const tokens = config.tokens.length > 0;
      if (!issuer?.config.clientId) return { tokens, oidc: null };
      const { clientId, audience, authorizationParameters } = issuer.config;
      const metadata = await issuer.discover().then(
        (found) => ({ ...found.metadata }),
        () => null,
      );
      return { tokens, oidc: { metadata, clientId, audience, authorizationParameters } };
    },
  }),
  route({
    id: 'getSync',
    method: 'get',
    path: '/v1/sync',
    summary: 'Read which cores cannot be listed',
    permission: 'inspect',
    allTenants: true,
    success: { status: 200, description: 'The state of the sync, up to half a minute old.', schema: responses.sync },
    problems: ['unavailable'],
    handle: (_input, { service }) => service.syncStatus(),
  }),
  route({
    id: 'getHealth',
    method: 'get',
    path: '/healthz',
    summary: 'Check that this process is running',
    permission: null,
    success: { status: 200, description: 'The process is running.', schema: responses.health },
    problems: [],
    handle: () => ({ status: 'ok' as const }),
  }),
  route({
    id: 'getReadiness',
    method: 'get',
    path: '/readyz',
    summary: 'Check that a write would be served',
    permission: null,
    success: { status: 200, description: 'Temporal and a Temporal worker both answer.', schema: responses.health },
    problems: ['unavailable'],
    async handle(_input, { service }) {
      await service.ready();
      return { status: 'ok' as const };
    },
  }),
  route({
    id: 'getOpenApi',
    method: 'get',
    path: '/openapi.json',
    summary: 'Read this document',
    permission: null,
    success: { status: 200, description: 'An OpenAPI 3.1 document.', schema: z.looseObject({}) },
    problems: [],
    handle: (_input, { document }) => document,
  }),
];
