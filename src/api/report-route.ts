import { periodOf } from './filters.js';
import { report, reportQuery } from './report-schema.js';
import { type Route, route } from './route.js';

export const REPORT_ROUTE: Route = route({
  id: 'getReport',
  method: 'get',
  path: '/v1/report',
  summary: 'Count what became of the operations of a period, by core and kind',
  permission: 'inspect',
  allTenants: true,
  query: reportQuery,
  success: { status: 200, description: 'The report, as of its `generatedAt`.', schema: report },
  problems: ['unavailable'],
  handle: async ({ query }, { service, caller }) => ({
    ...(await service.report(caller, periodOf(query))),
    since: query.since ?? null,
    until: query.until ?? null,
  }),
});
