import type { Client } from '@temporalio/client';
import type { Cores } from '../cores/core.js';
import { Meter } from '../metrics/metrics.js';
import type { Endpoint } from './webhook-endpoint.js';
import { type AttemptActivities, attemptActivities } from './attempt.js';
import { coreCaller } from './core-calls.js';
import { type DeliverActivities, deliverActivities } from './deliver.js';
import { type OutcomeActivities, outcomeActivities } from './outcome.js';
import { type ReadActivities, readActivities } from './observe.js';

export type Activities = AttemptActivities & ReadActivities & OutcomeActivities & DeliverActivities;

interface Parts {
  cores: Cores;
  client: Client;
  endpoints?: Endpoint[];
  meter?: Meter;
}

export function createActivities({ cores, client, endpoints = [], meter = new Meter() }: Parts): Activities {
  const callCore = coreCaller(cores, meter);
  return {
    ...attemptActivities(callCore),
    ...readActivities(callCore),
    ...outcomeActivities(client),
    ...deliverActivities(endpoints, meter),
  };
}
