import { nanoid } from 'nanoid';
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { describeResize } from '../client/display/counts.js';
import { phaseRows } from '../client/display/format.js';
import type { DeadlinesQuery } from '../client/index.js';
import type { GroupCounts } from '../rule/facts.js';
import type { Kind } from '../rule/kinds.js';
import { ALL_TENANTS, LIMITS } from '../rule/limits.js';
import { Badge, ErrorNotice, Table } from './components.js';
import { useAction, usePolling, useServer } from './hooks.js';

interface Props {
  title: string;
  confirm: string;
  danger?: boolean;
  /** The dialog cannot be confirmed yet. */
  waiting?: boolean;
  /** What the user asks for. */
  inputs?: unknown;
  /** The key stays the same until `inputs` change, so that a second try after an outage builds nothing twice. */
  onConfirm: (options: { idempotencyKey: string }) => Promise<void>;
  onClose: () => void;
  children: ComponentChildren;
}

/** A modal form. It stays open to show why a request was refused. */
export function Dialog({ title, confirm, danger, waiting, inputs, onConfirm, onClose, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const idempotencyKey = useMemo(() => nanoid(), [JSON.stringify(inputs)]);
  const { busy, error, run } = useAction();
  // An error is about what was sent, so it goes once the user types again.
  const [edited, setEdited] = useState(false);
  useLayoutEffect(() => dialog.current?.showModal(), []);

  function submit(event: Event): void {
    event.preventDefault();
    if (waiting) return;
    setEdited(false);
    run(() => onConfirm({ idempotencyKey }).then(() => dialog.current?.close()));
  }

  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form onSubmit={submit} onInput={() => setEdited(true)}>
        <h2>{title}</h2>
        {children}
        {!edited && <ErrorNotice error={error} />}
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            Back
          </button>
          <button class={danger ? 'danger' : 'primary'} aria-disabled={busy || waiting}>
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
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
