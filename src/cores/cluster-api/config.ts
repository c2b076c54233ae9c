import { z } from 'zod';
import { duration } from '../../config/fields/duration.js';
import { fleetFields } from '../../config/fields/fleet.js';
import { timeoutsSchema } from '../../config/fields/timeouts.js';
import { DNS_LABEL } from '../../rule/limits.js';

const text = (what: string): z.ZodString => z.string(`must be ${what}`).min(1, `must be ${what}`);

const CLASS_MESSAGE = 'must be the name of a ClusterClass';
const VERSION_MESSAGE = 'must be a full Kubernetes version, such as v1.34.3';
const REPLICAS_MESSAGE = 'must be a whole number, 1 or more';

export const clusterApiSchema = z.strictObject({
  type: z.literal('cluster-api'),
  /** If this is not set, the core uses the pod's service account. */
  kubeconfig: text('the path of a kubeconfig file').optional(),
  context: text('the name of a context in the kubeconfig').optional(),
  namespace: z.string().regex(DNS_LABEL, 'must be the name of a namespace').default('default'),
  clusterClass: z.string(CLASS_MESSAGE).regex(/^[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?$/, CLASS_MESSAGE),
  workerClass: text('the name of a MachineDeployment class').default('default-worker'),
  version: z
    .string(VERSION_MESSAGE)
    .regex(/^v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$/, VERSION_MESSAGE)
    .optional(),
  controlPlaneReplicas: z.int(REPLICAS_MESSAGE).min(1, REPLICAS_MESSAGE).optional(),
  timeout: duration.default(10_000),
  ...fleetFields,
  timeouts: timeoutsSchema,
});

export type ClusterApiConfig = z.output<typeof clusterApiSchema>;
