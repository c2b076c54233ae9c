// The promises that must hold whatever was killed. The checks share no code with src/.
import { countsAreTheCores } from './checks/counts.js';
import { Evidence } from './checks/evidence.js';
import { jobsAskOnlyWhatWasOrdered } from './checks/jobs.js';
import { noRequestIsLost } from './checks/requests.js';
import { retryDoesNoHarm } from './checks/retry.js';
import { noStallLeavesSight } from './checks/sight.js';
import { oneWriter } from './checks/writers.js';
import type { Journal } from './journal.js';

const PROMISES = {
  'No request is lost': noRequestIsLost,
  'No stall leaves sight': noStallLeavesSight,
  'Retry does no harm': retryDoesNoHarm,
  "Counts are the core's": countsAreTheCores,
  'One writer': oneWriter,
  'A job asks only what was ordered': jobsAskOnlyWhatWasOrdered,
};

/** Each breach begins with the promise that it breaks. Empty when all is well. */
export function breaches(journal: Journal): string[] {
  const evidence = new Evidence(journal);
  const found = Object.entries(PROMISES).flatMap(([promise, checks]) =>
    checks.flatMap((check) => [...check(evidence)].map((breach) => `${promise}: ${breach}`)),
  );
  return [...new Set([...journal.unexpected, ...found])];
}
