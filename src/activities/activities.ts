// Implements the activities that src/workflows/definitions/activities.ts describes.
import type { Client } from '@temporalio/client';
import type { Cores } from '../cores/core.js';
import { Metrics } from '../metrics/metrics.js';
import type { Activities } from '../workflows/definitions/activities.js';
import { attemptActivities } from './attempt.js';
import { claimActivity } from './cluster-calls.js';
import { coreCaller } from './core-calls.js';
import { deliverActivity } from './deliver.js';
import { observeActivities } from './observe.js';
import { outcomeActivity } from './outcome.js';
import { watchActivity } from './watch.js';
import { withAudiences } from './webhook-audience.js';
import type { Endpoint } from './webhook-endpoint.js';

interface Dependencies {
  cores: Cores;
  client: Client;
  endpoints?: Endpoint[];
  metrics?: Metrics;
}

export function createActivities({ cores, client, endpoints = [], metrics = new Metrics() }: Dependencies): Activities {
  const callCore = coreCaller(cores, metrics);
  return {
    ...attemptActivities(callCore, client),
    ...observeActivities(callCore, client),
    watch: watchActivity(callCore, cores, metrics),
    claim: claimActivity(client),
    awaitOutcome: outcomeActivity(client),
    deliver: deliverActivity(withAudiences(endpoints, cores), metrics),
  };
}
