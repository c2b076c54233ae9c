import { Fragment, type JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { caveatOf, nodesOf, orderOf, removesNodes, retryMessage, titleOf } from '../client/display/format.js';
import type { Operation } from '../client/index.js';
import { changesVersion } from '../rule/kinds.js';
import { isFinal } from '../rule/status.js';
import { Badge, ExternalLink, Table, Time } from './components.js';
import { CancelDialog } from './confirm-dialogs.js';
import { useAction, useFeature, useOperation, usePolling, useServer } from './hooks.js';
import { ActionNotice } from './notices.js';
import { OperationLog } from './operation-log.js';
import { Timeline } from './timeline.js';

interface Handlers {
  /** Called when the operation's cluster may have changed and should be read again. */
  onChange: () => void;
  /** Opens the scale dialog. It is absent while the cluster takes no scale. */
  onResize?: () => void;
}

interface Props extends Handlers {
  seen: Operation;
  /** The card waits for each change on a connection of its own. */
  live: boolean;
}

export function OperationCard({ seen, live, onChange, onResize }: Props): JSX.Element {
  const { session, may } = useServer();
  const operation = useOperation(seen, live);
  const hasLog = useFeature(operation.core ?? '', 'logs') && may('inspect');
  const { status, reason, readOnly, workflowId } = operation;
  const [order, caveat] = [orderOf(operation), caveatOf(operation)];
  useEffect(() => void (status !== seen.status && onChange()), [status]);
  // When the focused button disappears, as Retry does after it works, the keyboard focus would drop to the top of the
  // page. Move the focus to the heading instead.
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    if (document.activeElement === document.body) heading.current?.focus({ preventScroll: true });
  }, [operation.actions.length]);
  return (
    <section class="card operation" aria-label={`Operation: ${titleOf(operation)}`}>
      <div class="heading">
        <h2 ref={heading} tabIndex={-1}>
          <span class="operation-title">{titleOf(operation)}</span> <Badge status={status} />
        </h2>
        <Actions operation={operation} onChange={onChange} onResize={onResize} />
      </div>
      {order && <p class="observed quiet message">{order}</p>}
      <div role="status">
        <RetryNotice operation={operation} />
        {caveat && (
          <p class="notice" data-status={readOnly ? 'unknown' : 'slowing'}>
            {caveat}
          </p>
        )}
        {reason && (
          <p class="notice" data-status={status}>
            <b>{reason.code}</b> {reason.message}
          </p>
        )}
      </div>
      <Timeline operation={operation} />
      <Nodes operation={operation} />
      {hasLog && <OperationLog operation={operation} />}
      <Events operation={operation} />
      <p class="observed quiet footer">
        <span>
          Workflow <code>{workflowId}</code>
        </span>
        {session.workflowsUrl && <TemporalLink workflowsUrl={session.workflowsUrl} operation={operation} />}
        <ExternalLink href={operation.link}>Open at the core</ExternalLink>
      </p>
    </section>
  );
}

/** The tab with the status needs the id of a run. Without one, the web UI opens on the workflow's first input. */
function TemporalLink({ workflowsUrl, operation }: { workflowsUrl: string; operation: Operation }): JSX.Element {
  const { api } = useServer();
  const { id, workflowId, status } = operation;
  const { value: run } = usePolling((signal) => api.run(id, { signal }), [id], isFinal(status) ? Infinity : 30_000);
  const tab = run ? `/${run.runId}/user-metadata` : '';
  return <ExternalLink href={`${workflowsUrl}/${encodeURIComponent(workflowId)}${tab}`}>Open in Temporal</ExternalLink>;
}

function Nodes({ operation }: { operation: Operation }): JSX.Element {
  const { kind, status, progress } = operation;
  const { ready, total, wanted, message } = progress;
  return (
    <p class="nodes">
      {changesVersion(kind) ? (
        <progress aria-label="Nodes up to date" max={wanted} value={ready} />
      ) : (
        !removesNodes(operation) && <progress aria-label="Nodes ready" max={Math.max(wanted, total)} value={ready} />
      )}
      <b>{nodesOf(operation)}</b> {isFinal(status) && <span class="quiet">when it ended</span>}{' '}
      <span class="message">{message}</span>
    </p>
  );
}

function Actions({ operation, onChange, onResize }: Handlers & { operation: Operation }): JSX.Element {
  const { api, may } = useServer();
  const [canceling, setCanceling] = useState(false);
  const { busy, error, run } = useAction();
  const { actions, retrying } = operation;
  const partlyBuilt = operation.kind === 'provision' && actions.includes('retry') && operation.progress.ready > 0;
  const blocked = busy || retrying || !may('retry');
  return (
    <>
      <div class="actions">
        {!actions.every(may) && <span class="quiet">Requires the support or operator role</span>}
        {actions.includes('retry') && (
          <button
            class="primary"
            aria-disabled={blocked}
            onClick={() => blocked || run(() => api.retry(operation).then(onChange))}
          >
            Retry
          </button>
        )}
        {partlyBuilt && may('order') && onResize && <button onClick={onResize}>Keep what is ready…</button>}
        {actions.includes('cancel') && (
          <button disabled={!may('cancel')} onClick={() => setCanceling(true)}>
            Cancel…
          </button>
        )}
        {canceling && <CancelDialog operation={operation} onDone={onChange} onClose={() => setCanceling(false)} />}
      </div>
      {actions.includes('retry') && <ActionNotice error={error} />}
    </>
  );
}

/** Shows the outcome of the latest retry, whoever sent it, until the operation needs another retry. */
function RetryNotice({ operation }: { operation: Operation }): JSX.Element | null {
  const { events, retrying, actions, status } = operation;
  if (retrying) return <p class="notice">Retrying: observing the real cluster first…</p>;
  const outcome = actions.includes('retry')
    ? events.at(-1)
    : events.findLast(({ cause }) => retryMessage(cause, operation));
  const message = outcome && status !== 'canceled' && retryMessage(outcome.cause, operation);
  if (!message) return null;
  return (
    <p class="notice" data-status={outcome.status}>
      {message}
    </p>
  );
}

function Events({ operation: { events } }: { operation: Operation }): JSX.Element {
  return (
    <Table name="Events" columns={['Time', 'Attempt', 'Status', 'Cause']}>
      {events.toReversed().map(({ sequence, at, attempt, status, cause, by, actor, reason }) => (
        <Fragment key={sequence}>
          <tr>
            <td>
              <Time at={at} />
            </td>
            <td>{attempt}</td>
            <td>
              <Badge status={status} />
            </td>
            <td>
              {cause}{' '}
              <span class="quiet message">{[by && `by ${by}`, actor && `for ${actor}`].filter(Boolean).join(' ')}</span>
            </td>
          </tr>
          {reason && (
            <tr class="continued">
              <td />
              <td colSpan={3} class="quiet message">
                {reason.code}: {reason.message}
              </td>
            </tr>
          )}
        </Fragment>
      ))}
    </Table>
  );
}
