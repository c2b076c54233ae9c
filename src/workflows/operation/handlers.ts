// What an operation answers. Anyone can send a signal from the web UI, so no payload is trusted to have its type.
import { CancellationScope, setHandler } from '@temporalio/workflow';
import { clip } from '../../rule/limits.js';
import { offersRetry } from '../../rule/status.js';
import { cancelSignal, retrySignal, statusQuery, supersedeSignal } from '../definitions/messages.js';
import type { Tracker } from './manager.js';

export function listen(op: Tracker): void {
  setHandler(statusQuery, () => op.operation, { description: 'The operation, as the HTTP API shows it.' });

  setHandler(
    retrySignal,
    (request) => {
      const attempt = Number(request?.attempt ?? op.operation.attempt);
      if (offersRetry(op.status) && attempt === op.operation.attempt && !op.state.retry) {
        op.requestRetry(text(request?.by));
      }
    },
    {
      description:
        'In failed or error: resyncs if the cluster already matches, else stops the attempt and starts the next. ' +
        'Needs no input. With {"attempt": N} it applies only to that attempt.',
    },
  );

  setHandler(cancelSignal, (request) => op.cancel('canceled', text(request?.by)), {
    description: 'Stops the attempt and rolls nothing back. Needs no input.',
  });

  setHandler(
    supersedeSignal,
    (request) => {
      op.state.superseded = true;
      const message = `Superseded by operation ${text(request?.successor)}.`;
      op.cancel('superseded', text(request?.by), { code: 'superseded', message });
    },
    { description: 'Sent by the cluster workflow when the next operation takes over. Do not send it by hand.' },
  );

  CancellationScope.current().cancelRequested.catch(() => op.cancel('canceled'));
}

function text(value: unknown): string | undefined {
  return typeof value === 'string' ? clip(value, 100) : undefined;
}
