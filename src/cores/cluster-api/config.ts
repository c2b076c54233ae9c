import { z } from 'zod';
import { duration } from '../../config/fields/duration.js';
import { timeoutsSchema } from '../../config/fields/timeouts.js';
import { DNS_LABEL } from '../../rule/limits.js';

const text = (what: string): z.ZodString => z.string(`must be ${what}`).min(1, `must be ${what}`);

const CLASS = 'must be the name of a ClusterClass';
const VERSION = 'must be a full Kubernetes version, such as v1.34.3';
const REPLICAS = 'must be a whole number, 1 or more';

export const clusterApiSchema = z.strictObject({
  type: z.literal('cluster-api'),
  /** Without it, the pod's own service account. */
  kubeconfig: text('the path of a kubeconfig file').optional(),
  context: text('the name of a context in the kubeconfig').optional(),
  namespace: z.string().regex(DNS_LABEL, 'must be the name of a namespace').default('default'),
  clusterClass: z.string(CLASS).regex(/^[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?$/, CLASS),
  workerClass: text('the name of a MachineDeployment class').default('default-worker'),
  version: z
    .string(VERSION)
    .regex(/^v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$/, VERSION)
    .optional(),
  controlPlaneReplicas: z.int(REPLICAS).min(1, REPLICAS).optional(),
  timeout: duration.default(10_000),
  timeouts: timeoutsSchema,
});

export type ClusterApiConfig = z.output<typeof clusterApiSchema>;
