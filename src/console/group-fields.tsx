// The create dialog's list of groups.
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { LIMITS } from '../rule/limits.js';
import { SizeField } from './dialog.js';

export interface GroupRow {
  /** Stays with the row when an earlier row is removed. */
  key: number;
  name: string;
  workers: string;
}

export const FIRST_GROUP: GroupRow = { key: 0, name: 'default', workers: '3' };

export function GroupFields({ rows, set }: { rows: GroupRow[]; set: (rows: GroupRow[]) => void }): JSX.Element {
  const lastName = useRef<HTMLInputElement>(null);
  const count = useRef(rows.length);
  // The keyboard continues in the last row, after a row is added or the focused button goes with its row.
  useEffect(() => {
    if (count.current !== rows.length) lastName.current?.focus();
    count.current = rows.length;
  }, [rows.length]);

  function change(row: GroupRow, fields: Partial<GroupRow>): void {
    set(rows.map((each) => (each === row ? { ...row, ...fields } : each)));
  }

  function add(): void {
    set([...rows, { key: Math.max(...rows.map(({ key }) => key)) + 1, name: '', workers: '1' }]);
  }

  return (
    <>
      {rows.map((row, index) => (
        <div key={row.key} class="group-fields" role="group" aria-label={`Group ${index + 1}`}>
          <label>
            Group name
            <input
              ref={row === rows.at(-1) ? lastName : undefined}
              required
              maxLength={63}
              autocapitalize="off"
              value={row.name}
              onInput={(event) => change(row, { name: event.currentTarget.value.trim() })}
            />
          </label>
          <SizeField value={row.workers} set={(workers) => change(row, { workers })} />
          {rows.length > 1 && (
            <button type="button" aria-label="Remove" onClick={() => set(rows.filter((each) => each !== row))}>
              ✕
            </button>
          )}
        </div>
      ))}
      {rows.length < LIMITS.groups && (
        <button type="button" onClick={add}>
          Add a group
        </button>
      )}
    </>
  );
}
