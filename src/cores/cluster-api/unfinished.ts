// Most attempts are one write to the Cluster. An attempt that must also write to other objects is marked as unfinished
// in that first write, so that an interrupted start can continue, and a stop knows that there is more to fence.
import type { Job } from '../core.js';
import { tokensReplacedBy } from './fencing.js';
import type { Cluster } from './objects.js';

/** Holds a "TOKEN CUTOFF" pair for each unfinished attempt. */
export const UNFINISHED = 'dogwatch.dev/restarting';
/** The cutoff of an attempt that replaces no Machine. */
export const NO_CUTOFF = '0';

type Annotations = Record<string, string | null>;

/** The attempt replaces the stuck Machines that were created up to this time, and so never their replacements. */
export function cutoffOf(cluster: Cluster, token: string): string | undefined {
  return cutoffsOf(cluster).get(token);
}

/** These are the only attempts that may still write. Any other has made its writes, or never will. */
export function unfinishedTokens(cluster: Cluster): string[] {
  return [...cutoffsOf(cluster).keys()];
}

/** Ends the earlier attempts that this job replaces. With a cutoff, it marks the job's token as unfinished. */
export function beginAttempt(cluster: Cluster, job: Job, cutoff?: string): Annotations {
  const cutoffs = cutoffsOf(cluster);
  for (const earlier of tokensReplacedBy(cluster, job)) cutoffs.delete(earlier);
  if (cutoff) cutoffs.set(job.token, cutoff);
  return annotationOf(cutoffs);
}

/** The attempts on other groups go on. */
export function endAttempt(cluster: Cluster, token: string): Annotations {
  const cutoffs = cutoffsOf(cluster);
  cutoffs.delete(token);
  return annotationOf(cutoffs);
}

function cutoffsOf({ metadata }: Cluster): Map<string, string> {
  const pairs = metadata.annotations?.[UNFINISHED]?.matchAll(/(\S+) (\S+)/g) ?? [];
  return new Map([...pairs].map(([, token = '', cutoff = '']) => [token, cutoff]));
}

function annotationOf(cutoffs: Map<string, string>): Annotations {
  return { [UNFINISHED]: [...cutoffs].flat().join(' ') || null };
}
