// Every type comes from the API's schemas. Only types are imported, so a browser bundle holds none of the server.
import type { z } from 'zod';
import type { report } from '../api/report-schema.js';
import type * as responses from '../api/responses.js';

export type {
  AdoptRequest,
  CreateRequest,
  DeadlinesQuery,
  GroupRequest,
  RetryRequest,
  ScaleRequest,
  UpgradeRequest,
} from '../api/requests.js';
export type { ClustersQuery, CountsQuery, OperationsQuery } from '../api/filters.js';
export type { ReportQuery } from '../api/report-schema.js';
export type { Problem } from '../api/responses.js';

export type Cluster = z.output<typeof responses.cluster>;
export type ClusterAction = Cluster['actions'][number];
export type ClusterGroup = Cluster['groups'][number];
export type ClusterPage = z.output<typeof responses.clusterPage>;
export type Counts = z.output<typeof responses.counts>;
export type Deadlines = z.output<typeof responses.deadlines>;
export type Feature = Session['cores'][number]['features'][number];
export type GroupChange = NonNullable<Operation['change']>;
export type Health = Cluster['health'];
export type Operation = z.output<typeof responses.operation>;
export type OperationEvent = z.output<typeof responses.event>;
export type OperationPage = z.output<typeof responses.operationPage>;
export type Permission = Session['permissions'][number];
export type Reason = NonNullable<Operation['reason']>;
export type Report = z.output<typeof report>;
export type ReportItem = Report['items'][number];
export type Run = z.output<typeof responses.run>;
export type SignIn = z.output<typeof responses.signIn>;
export type Sync = z.output<typeof responses.sync>;
export type Session = z.output<typeof responses.session>;
