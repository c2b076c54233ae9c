// Confirms the retry of many operations, shows its progress, and ends with what became of each.
import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { formatCount } from '../client/display/counts.js';
import { titleOf } from '../client/display/format.js';
import { type Operation, retryAll, type RetryResult, tallyOf } from '../client/index.js';
import { useServer } from './hooks.js';
import { useAnnounce } from './late-outcomes.js';
import { Modal, useModal } from './modal.js';
import { linkTo } from './navigation.js';

interface Props {
  operations: Operation[];
  /** Called when the last retry has its outcome, or the run was stopped. */
  onEnd: () => void;
  onClose: () => void;
}

type Stage = 'asking' | 'running' | 'stopping' | 'ended';

/** Closing the dialog or leaving the page stops the run, as Stop does. */
export function RetryAllDialog({ operations, onEnd, onClose }: Props): JSX.Element {
  const { api } = useServer();
  const [modal, announce] = [useModal(), useAnnounce()];
  const [stage, setStage] = useState<Stage>('asking');
  const [results, setResults] = useState<RetryResult[]>([]);
  const stopper = useMemo(() => new AbortController(), []);
  useEffect(() => () => stopper.abort(), []);
  const title = `Retry ${formatCount(operations.length, 'operation')}`;

  async function start(): Promise<void> {
    setStage('running');
    const onProgress = (result: RetryResult): void => setResults((before) => [...before, result]);
    const all = await retryAll(api, operations, { signal: stopper.signal, onProgress });
    setStage('ended');
    onEnd();
    if (!modal.isOpen()) announce({ request: title, text: describeTally(all, operations.length) });
  }

  function stop(): void {
    stopper.abort();
    setStage('stopping');
  }

  // One button serves every stage, so that the keyboard focus stays on it. A double click must not stop the run.
  const { label, ...button } = {
    asking: { label: 'Retry all', class: 'primary', onClick: () => void start() },
    running: { label: 'Stop', onClick: (event: MouseEvent) => event.detail < 2 && stop() },
    stopping: { label: 'Stopping…', 'aria-disabled': true },
    ended: { label: 'Close', class: 'primary', onClick: modal.close },
  }[stage];
  return (
    <Modal modal={modal} title={title} wide onClose={onClose}>
      {stage === 'asking' ? (
        <Confirmation operations={operations} />
      ) : (
        <Progress results={results} total={operations.length} ended={stage === 'ended'} />
      )}
      <div class="actions">
        {stage === 'asking' && <button onClick={modal.close}>Back</button>}
        <button {...button}>{label}</button>
      </div>
    </Modal>
  );
}

function Confirmation({ operations }: { operations: Operation[] }): JSX.Element {
  const tenants = new Set(operations.map(({ tenant }) => tenant)).size;
  return (
    <>
      <p>
        Each retry observes the real cluster first. If the work is done, it only resyncs. If not, it stops the old
        attempt and restarts. A few run at a time, for as long as this dialog is open.
        {tenants > 1 && ` The operations belong to ${tenants} tenants.`}
      </p>
      <ul class="operations" aria-label="Operations to retry" tabIndex={0}>
        {operations.map((operation) => (
          <li key={operation.id}>
            <b>{operation.cluster}</b> <Subject operation={operation} />
          </li>
        ))}
      </ul>
    </>
  );
}

function Progress({ results, total, ended }: { results: RetryResult[]; total: number; ended: boolean }): JSX.Element {
  const problems = results.filter(({ outcome }) => outcome !== 'resynced' && outcome !== 'restarted');
  const tone = problems.length > 0 || results.length < total ? 'slowing' : 'succeeded';
  return (
    <>
      <p class="nodes">
        <progress aria-label="Retries done" max={total} value={results.length} /> {results.length} of {total} done
      </p>
      <p class="notice" data-status={ended ? tone : undefined} role="status">
        {describeTally(results, ended ? total : results.length)}
      </p>
      {problems.length > 0 && (
        <ul class="operations" aria-label="Not retried">
          {problems.map(({ operation, outcome, message }) => (
            <li key={operation.id}>
              <a
                href={linkTo({ tenant: operation.tenant, name: operation.cluster }, operation.id)}
                onClick={(event) => ended || event.preventDefault()}
                aria-disabled={!ended}
              >
                {operation.cluster}
              </a>{' '}
              <Subject operation={operation} />
              <div class="message">
                <b>{outcome}</b> {message}
              </div>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

function Subject({ operation }: { operation: Operation }): JSX.Element {
  const { staff } = useServer().session;
  return <span class="quiet">{[staff && operation.tenant, titleOf(operation)].filter(Boolean).join(' · ')}</span>;
}

/** Such as "3 resynced, 5 restarted, 0 refused." The rarer outcomes are named only if they occurred. */
function describeTally(results: RetryResult[], total: number): string {
  const { resynced, restarted, refused, ...rare } = tallyOf(results);
  const occurred = Object.entries({ ...rare, 'not tried': total - results.length }).filter(([, count]) => count > 0);
  const counts = [...Object.entries({ resynced, restarted, refused }), ...occurred];
  return `${counts.map(([outcome, count]) => `${count} ${outcome}`).join(', ')}.`;
}
