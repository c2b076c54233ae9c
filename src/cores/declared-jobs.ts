import type { Feature } from '../rule/facts.js';
import { changesVersion } from '../rule/kinds.js';
import { type Core, type Job, StartRefused } from './core.js';

/** Orders are refused long before this. It also holds for an operation that was opened before the config changed. */
export function withDeclaredJobs(core: Core, name: string, features: Feature[]): Core {
  return {
    ...core,
    start(job, call) {
      const needed = featureNeededBy(job);
      if (!needed || features.includes(needed)) return core.start(job, call);
      const message = `The core "${name}" lacks the feature "${needed}", so it is not sent this job.`;
      return Promise.reject(new StartRefused('feature-missing', message));
    },
  };
}

function featureNeededBy({ kind, change, remove }: Job): Feature | undefined {
  if (changesVersion(kind)) return 'upgrade';
  return (change ?? remove) ? 'groups' : undefined;
}
