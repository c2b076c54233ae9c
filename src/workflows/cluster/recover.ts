// How a cluster workflow handles the `recover` signal, after Temporal's database was restored from a backup.
import { OUTDATED } from '../../rule/recovery.js';
import type { ClusterRecovery } from '../definitions/payloads.js';
import { followLastReading } from './follow.js';
import type { Parts } from './open.js';
import { releaseOwnership } from './ownership.js';

/** Anyone can send a signal from the web UI, so the payload may be anything. */
export function recover(parts: Parts, recovery: ClusterRecovery | undefined): Promise<void> | undefined {
  const { manager, children } = parts;
  manager.markTask();
  if (!Array.isArray(recovery?.attempts)) return;
  // Neither of these may wait for an order that was under way in the backup.
  manager.recordRecovery();
  children.recover(recovery.attempts);
  return manager.runExclusive(async () => {
    const { clusterId, gone, catchUp, policy } = recovery;
    const { record, ownership } = manager.state;
    if (!manager.exists || record?.id !== clusterId) return;
    if (gone) {
      children.startOver([]);
      manager.recordForget();
      if (ownership) await releaseOwnership(ownership, { clusterId });
    } else if (catchUp) {
      manager.recordCatchUp(catchUp, policy);
      const ended = manager.unfinished.filter(({ id }) => catchUp.ended.includes(id));
      await children.dismiss(ended, { cause: 'core', reason: OUTDATED });
      // An error in a signal's handler would fail the workflow, and lose the record.
      await followLastReading(parts, policy).catch(() => undefined);
    }
    manager.markTask();
  });
}
