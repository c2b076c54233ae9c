import { z } from 'zod';
import { duration } from '../../config/fields/duration.js';
import { coreFields } from '../../config/fields/core.js';
import { DNS_LABEL } from '../../rule/limits.js';
import { MINUTE } from '../../rule/time.js';
import { ALL_NAMESPACES } from '../kubernetes/client.js';
import { LABEL_KEY, LABEL_SELECTOR, LABEL_VALUE, OBJECT_NAME } from '../kubernetes/syntax.js';

const text = (what: string): z.ZodString => z.string(`must be ${what}`).min(1, `must be ${what}`);
const matching = (pattern: RegExp, what: string): z.ZodString =>
  z.string(`must be ${what}`).regex(pattern, `must be ${what}`);

const REPLICAS_MESSAGE = 'must be a whole number, 1 or more';
const NAMESPACES_MESSAGE = 'must be a list of one or more namespaces, or "*" for all';

const namespace = matching(DNS_LABEL, 'the name of a namespace');
const cidr = z.union([z.cidrv4(), z.cidrv6()], 'must be a CIDR block, such as 192.168.0.0/16');
const networkRanges = z.strictObject({ cidrBlocks: z.array(cidr).min(1, 'must hold a CIDR block') });

const clusterNetwork = z
  .strictObject({
    pods: networkRanges.optional(),
    services: networkRanges.optional(),
    serviceDomain: matching(OBJECT_NAME, 'a domain, such as cluster.local').optional(),
    apiServerPort: z.int().min(1).max(65535).optional(),
  })
  .refine((network) => Object.keys(network).length > 0, 'must set pods, services, serviceDomain or apiServerPort');

const labels = z
  .record(z.string(), matching(LABEL_VALUE, 'a label value: at most 63 letters, digits and inner . _ -'))
  .superRefine((all, context) => {
    for (const key of Object.keys(all).filter((each) => !LABEL_KEY.test(each) || each.startsWith('dogwatch.dev/'))) {
      context.addIssue({ code: 'custom', path: [key], message: 'must be the key of a label, outside dogwatch.dev/' });
    }
  });

export const clusterApiSchema = z
  .strictObject({
    type: z.literal('cluster-api'),
    /** If this is not set, the core uses the pod's service account. */
    kubeconfig: text('the path of a kubeconfig file').optional(),
    context: text('the name of a context in the kubeconfig').optional(),
    /** Where clusters are created. */
    namespace: namespace.default('default'),
    namespaces: z
      .union([z.literal(ALL_NAMESPACES), z.array(namespace).min(1, NAMESPACES_MESSAGE)], NAMESPACES_MESSAGE)
      .optional(),
    labelSelector: matching(LABEL_SELECTOR, 'a label selector, such as "env=prod,tier in (a,b)"').optional(),
    tenantLabel: matching(LABEL_KEY, 'the key of a label').optional(),
    clusterClass: matching(OBJECT_NAME, 'the name of a ClusterClass').optional(),
    classNamespace: namespace.optional(),
    workerClass: text('the name of a MachineDeployment class').default('default-worker'),
    version: matching(/^v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$/, 'a full Kubernetes version, such as v1.34.3').optional(),
    controlPlaneReplicas: z.int(REPLICAS_MESSAGE).min(1, REPLICAS_MESSAGE).optional(),
    clusterNetwork: clusterNetwork.optional(),
    labels: labels.optional(),
    timeout: duration.default(10_000),
    /** How long `ReconcileFailed` must last before it fails an attempt. */
    failAfter: duration.default(2 * MINUTE),
    ...coreFields,
  })
  .refine(({ clusterClass, readOnly, discover }) => clusterClass !== undefined || readOnly || discover, {
    path: ['clusterClass'],
    message: 'must be the name of a ClusterClass, unless readOnly or discover is true',
  });

export type ClusterApiConfig = z.output<typeof clusterApiSchema>;

/** The namespaces that are listed. A core that can create clusters always lists the namespace in which it does. */
export function namespacesOf({ namespace, namespaces = [namespace], clusterClass }: ClusterApiConfig): string[] {
  if (namespaces === ALL_NAMESPACES) return [ALL_NAMESPACES];
  return [...new Set(clusterClass ? [namespace, ...namespaces] : namespaces)];
}
