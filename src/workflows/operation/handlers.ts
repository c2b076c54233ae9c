// The query and signals of an operation. Anyone can send a signal from the web UI, so no payload's type is trusted.
import { CancellationScope, setHandler } from '@temporalio/workflow';
import { LIMITS, truncate } from '../../rule/limits.js';
import type { Author } from '../../rule/operation.js';
import { OUTDATED } from '../../rule/recovery.js';
import { offersRetry } from '../../rule/status.js';
import {
  cancelSignal,
  dismissSignal,
  displaceSignal,
  migrateOperationSignal,
  recoverOperationSignal,
  retrySignal,
  statusQuery,
  supersedeSignal,
} from '../definitions/messages.js';
import type { OperationRecovery } from '../definitions/payloads.js';
import type { OperationManager } from './manager.js';

export function setHandlers(op: OperationManager): void {
  setHandler(statusQuery, () => op.operation, { description: 'The operation, as the HTTP API shows it.' });

  setHandler(
    retrySignal,
    (request) => {
      const attempt = Number(request?.attempt ?? op.operation.attempt);
      if (offersRetry(op.status) && attempt === op.operation.attempt) op.requestRetry(authorIn(request));
    },
    {
      description:
        'In failed or error: resyncs if the cluster already matches, else stops the attempt and starts the next. ' +
        'Needs no input. With {"attempt": N} it applies only to that attempt.',
    },
  );

  setHandler(cancelSignal, (request) => op.cancel(authorIn(request)), {
    description: 'Stops the attempt and rolls nothing back. Needs no input.',
  });

  setHandler(supersedeSignal, (request) => op.supersede(text(request?.successor), authorIn(request)), {
    description: 'Sent by the cluster workflow when the next operation takes over. Do not send it by hand.',
  });

  setHandler(displaceSignal, (request) => op.displace(text(request?.successor), authorIn(request)), {
    description: "Sent by the cluster workflow when another group's autoscale takes over. Do not send it by hand.",
  });

  setHandler(dismissSignal, (dismissal) => (text(dismissal?.reason?.message) ? op.dismiss(dismissal) : undefined), {
    description: 'Sent by the cluster workflow when the core has moved on, or on a forget. Do not send it by hand.',
  });

  setHandler(migrateOperationSignal, (migration) => migration?.from && migration.bounds && op.migrate(migration), {
    description: 'Sent by the cluster workflow to move this operation to the current rule. Do not send it by hand.',
  });

  setHandler(recoverOperationSignal, (recovery) => recover(op, recovery), {
    description: 'Sent by `dogwatch recover` after a restore from backup. Do not send it by hand.',
  });

  CancellationScope.current().cancelRequested.catch(() => op.cancel());
}

function recover(op: OperationManager, recovery: OperationRecovery | null | undefined): void {
  op.stopWriting(() => {
    if (recovery?.observation?.progress) op.recordObservation(recovery.observation);
    if (recovery?.outdated) op.dismiss({ cause: 'core', reason: OUTDATED });
    else if (recovery?.observation?.verdict === 'matches') op.succeed('resynced');
  });
}

function authorIn(request?: Author | null): Author {
  return { by: text(request?.by), actor: text(request?.actor, LIMITS.actor) };
}

function text(value: unknown, length: number = LIMITS.callerName): string | undefined {
  return typeof value === 'string' ? truncate(value, length) : undefined;
}
