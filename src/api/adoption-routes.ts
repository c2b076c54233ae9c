// The routes that make and drop the record of a cluster, and change nothing at its core.
import { AmbiguousId, CoreDenied } from '../cores/core.js';
import { inspect } from '../cores/inspect.js';
import { chooseCore } from './choose-core.js';
import { ApiError } from './problem.js';
import * as requests from './requests.js';
import * as responses from './responses.js';
import { type Route, route } from './route.js';

export const ADOPTION_ROUTES: readonly Route[] = [
  route({
    id: 'adoptCluster',
    method: 'post',
    path: '/v1/clusters/{name}/adopt',
    summary: 'Supervise a cluster that exists at a core already',
    permission: 'adopt',
    params: requests.clusterPath,
    body: requests.adoptRequest,
    success: {
      status: 201,
      description: "The cluster, with the core's groups and version. Nothing was started at the core.",
      schema: responses.cluster,
      location: ({ name }) => `/v1/clusters/${name}`,
    },
    problems: ['conflict', 'unavailable'],
    async handle({ params: { name }, body: { externalId: id, core: wanted } }, { service, cores, caller }) {
      const [core, driver] = chooseCore([...cores], wanted);
      const found = await inspect([core, driver], { id, tenant: caller.tenant, name }, { urgent: true }).catch(
        (error: Error) => {
          if (error instanceof AmbiguousId) throw new ApiError('invalid', `externalId: ${error.message}`);
          const code = error instanceof CoreDenied ? 'not-found' : 'unavailable';
          throw new ApiError(code, `The core "${core}" could not be read: ${error.message}`);
        },
      );
      if (!found) throw new ApiError('not-found', `The core "${core}" has no cluster with the id "${id}".`);
      return service.adopt(caller, name, found);
    },
  }),
  route({
    id: 'forgetCluster',
    method: 'post',
    path: '/v1/clusters/{name}/forget',
    summary: "Drop a cluster's record and cancel its operations, deleting nothing at the core",
    permission: 'adopt',
    params: requests.clusterPath,
    body: requests.emptyObject,
    success: { status: 204, description: 'The record is gone. Discovery skips the cluster until it is adopted.' },
    problems: ['conflict', 'unavailable'],
    handle: ({ params }, { service, caller }) => service.forget(caller, params.name),
  }),
];
