// Two attempts never write to one group at once, nor to one cluster on a core without `concurrent-groups`.
// A provision, an upgrade and a delete write to every group.
import type { Evidence } from './evidence.js';

export const oneWriter = [overlaps];

function* overlaps({ journal, outcomes }: Evidence) {
  const concurrent = new Set(journal.orders.filter(({ core }) => core === 'concurrent').map(({ cluster }) => cluster));
  const live = new Map<string, { cluster: string; job: any }>();
  for (const entry of journal.core) {
    if (entry.what === 'ended' || entry.what === 'stopped') live.delete(entry.token);
    if (entry.what !== 'began') continue;
    for (const [token, { cluster, job }] of live) {
      if (cluster !== entry.cluster || (concurrent.has(cluster) && areApart(job, entry.job))) continue;
      yield `${entry.token} began while ${token} ran`;
    }
    live.set(entry.token, entry);
  }
  // An attempt whose counts matched may run on, because only the next attempt has to stop it.
  for (const { end } of outcomes) if (end.status === 'succeeded') live.delete(`${end.id}-${end.attempt}`);
  for (const token of live.keys()) yield `${token} was left running`;
}

function areApart(one, other) {
  return (
    one.kind === 'scale' && other.kind === 'scale' && !Object.keys(one.groups).some((name) => name in other.groups)
  );
}
