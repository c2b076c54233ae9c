import { asSeenBy, STAFF, tenantsOf } from '../cores/audience.js';
import type { Cores } from '../cores/core.js';
import type { Endpoint } from './webhook-endpoint.js';

/** No endpoint gets a core's link. An endpoint with `tenant` gets what that tenant would read in the API. */
export function withAudiences(endpoints: Endpoint[], cores: Cores): Endpoint[] {
  const tenants = tenantsOf(cores);
  return endpoints.map((endpoint) => ({
    ...endpoint,
    async post(event) {
      const audience = endpoint.tenant === undefined ? { ...STAFF, seesLinks: false } : await tenants;
      return endpoint.post(asSeenBy(audience, event));
    },
  }));
}
