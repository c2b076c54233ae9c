// What the routes that open an operation share.
import type { z } from 'zod';
import type { Operation } from '../rule/operation.js';
import type { Keyed } from '../service/cluster-service.js';
import type { keyHeader } from './requests.js';
import * as responses from './responses.js';
import type { SuccessResponse } from './route.js';

export const accepted: SuccessResponse<Operation> = {
  status: 202,
  description: 'The operation, which can be read at once.',
  schema: responses.operation,
  location: ({ id }) => `/v1/operations/${id}`,
};

export function keyed(headers: z.output<typeof keyHeader>, request: unknown): Keyed | undefined {
  const key = headers['Idempotency-Key'];
  return key === undefined ? undefined : { key, request };
}
