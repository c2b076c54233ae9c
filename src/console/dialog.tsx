import { nanoid } from 'nanoid';
import type { ComponentChildren, JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { describeResize } from '../client/display/counts.js';
import { phaseRows } from '../client/display/format.js';
import type { DeadlinesQuery } from '../client/index.js';
import type { GroupCounts } from '../rule/facts.js';
import type { Kind } from '../rule/kinds.js';
import { ALL_TENANTS, LIMITS } from '../rule/limits.js';
import { Badge, ErrorNotice, messageOf, Table } from './components.js';
import { isOutage, useAction, usePolling, useServer } from './hooks.js';
import { useAnnounce } from './late-outcomes.js';
import { Modal, useModal } from './modal.js';

interface Props {
  title: string;
  /** Names the request if its outcome comes after the dialog has closed. The default is the title. */
  request?: string;
  confirm: string;
  danger?: boolean;
  /** The dialog cannot be confirmed yet. */
  waiting?: boolean;
  /** What the user asks for. */
  inputs?: unknown;
  onConfirm: (options: { idempotencyKey: string }) => Promise<unknown>;
  /** Called when the request has been accepted, unless the user has closed the dialog or left the page by then. */
  onDone: () => void;
  onClose: () => void;
  children: ComponentChildren;
}

/** A modal form. It stays open to show why a request was refused. */
export function Dialog(props: Props): JSX.Element {
  const { title, request = title, confirm, danger, waiting, inputs, onConfirm, onDone, onClose, children } = props;
  const [modal, announce, send] = [useModal(), useAnnounce(), useResend(inputs, onConfirm)];
  const { busy, error, run } = useAction();
  // An error is about what was sent, so it goes once the user types again.
  const [edited, setEdited] = useState(false);

  function accepted(): void {
    if (!modal.isOpen()) return announce({ request, text: 'The request was accepted.' });
    modal.close();
    onDone();
  }

  function failed(error: unknown): never {
    if (!modal.isOpen()) announce({ request, text: messageOf(error), failed: true });
    throw error;
  }

  function submit(event: Event): void {
    event.preventDefault();
    if (waiting) return;
    setEdited(false);
    run(() => send().then(accepted, failed));
  }

  return (
    <Modal modal={modal} title={title} onClose={onClose}>
      <form onSubmit={submit} onInput={() => setEdited(true)}>
        {children}
        {!edited && <ErrorNotice error={error} />}
        <div class="actions">
          <button type="button" onClick={modal.close}>
            Back
          </button>
          <button class={danger ? 'danger' : 'primary'} aria-disabled={busy || waiting}>
            {confirm}
          </button>
        </div>
      </form>
    </Modal>
  );
}

/**
 * A request that met an outage may have been applied. Until `inputs` change, the next try therefore repeats that very
 * request with its key, whatever the page has read since, and gets the first try's operation.
 */
function useResend(inputs: unknown, onConfirm: Props['onConfirm']): () => Promise<unknown> {
  const unanswered = useRef<{ asked?: string; onConfirm: Props['onConfirm']; idempotencyKey: string }>();
  return function send() {
    const [asked, earlier] = [JSON.stringify(inputs), unanswered.current];
    const request = earlier && earlier.asked === asked ? earlier : { asked, onConfirm, idempotencyKey: nanoid() };
    return request.onConfirm({ idempotencyKey: request.idempotencyKey }).catch((error: unknown) => {
      unanswered.current = isOutage(error) ? request : undefined;
      throw error;
    });
  };
}

export function SizeField(props: {
  label?: string;
  value: string;
  min?: number;
  max?: number;
  set: (value: string) => void;
}): JSX.Element {
  const { label = 'Worker nodes', value, min = 0, max = LIMITS.workers, set } = props;
  return (
    <label>
      {label}
      <input
        type="number"
        required
        min={min}
        max={max}
        value={value}
        onInput={(event) => set(event.currentTarget.value)}
      />
    </label>
  );
}

/** Null while the field holds no valid size. */
export function parseSize(text: string): number | null {
  const size = text === '' ? NaN : Number(text);
  return Number.isInteger(size) && size >= 0 && size <= LIMITS.workers ? size : null;
}

export function ResizeNotice({ counts, workers }: { counts: GroupCounts; workers: number | null }): JSX.Element | null {
  if (workers === null) return null;
  return (
    <p class="notice" data-status={workers < counts.total ? 'error' : undefined}>
      The group {describeResize(counts, workers)}.
    </p>
  );
}

export function ParametersField({ value, set }: { value: string; set: (value: string) => void }): JSX.Element {
  return (
    <label>
      Parameters, as JSON
      <textarea
        rows={Math.min(8, value.split('\n').length + 1)}
        spellcheck={false}
        value={value}
        onInput={(event) => set(event.currentTarget.value)}
      />
    </label>
  );
}

/** The API refuses JSON that is not an object. */
export function parseParameters(text: string): Record<string, unknown> {
  try {
    return JSON.parse(text.trim() || '{}') as Record<string, unknown>;
  } catch {
    throw new Error('parameters: must be a JSON object, such as {"region": "north"}');
  }
}

/** A required field of one line. Spaces at either end are dropped, since they come from pasting. */
export function TextField(props: {
  label: string;
  value: string;
  maxLength?: number;
  set: (value: string) => void;
}): JSX.Element {
  const { label, value, maxLength = 63, set } = props;
  return (
    <label>
      {label}
      <input
        required
        maxLength={maxLength}
        autocapitalize="off"
        onInput={(event) => set(event.currentTarget.value.trim())}
        defaultValue={value}
      />
    </label>
  );
}

/** The name and the tenant of a new record. Only staff are asked for the tenant. */
export function useNameFields(): { name: string; tenant: string; fields: JSX.Element } {
  const { session } = useServer();
  const [name, setName] = useState('');
  const [tenant, setTenant] = useState(session.tenant === ALL_TENANTS ? '' : session.tenant);
  const fields = (
    <>
      <TextField label="Name" value={name} set={setName} />
      {session.staff && <TextField label="Tenant" value={tenant} set={setTenant} />}
    </>
  );
  return { name, tenant, fields };
}

export function Choice(props: {
  label: string;
  options: string[];
  value: string;
  set: (value: string) => void;
}): JSX.Element {
  return (
    <label>
      {props.label}
      <select value={props.value} onChange={(event) => props.set(event.currentTarget.value)}>
        {props.options.map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    </label>
  );
}

/** Shows the deadlines that the server would give such an operation. */
export function DeadlinesPreview({ query }: { query: DeadlinesQuery & { kind: Kind } }): JSX.Element {
  const { api } = useServer();
  const { value, error } = usePolling((signal) => api.deadlines(query, { signal }), [query], 60_000);
  return (
    <div class="preview">
      <ErrorNotice error={error} />
      {value && (
        <Table
          name="Deadlines"
          columns={['If unfinished, it becomes', 'After', ...(value.speed === 1 ? [] : [`At speed ${value.speed}`])]}
        >
          {phaseRows(query.kind, value).map(({ next, at, real }) => (
            <tr key={next}>
              <td>
                <Badge status={next} />
              </td>
              <td>{at}</td>
              {real && <td>{real}</td>}
            </tr>
          ))}
        </Table>
      )}
    </div>
  );
}
