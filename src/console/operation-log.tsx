// What an operation's attempts have printed at the core.
import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Operation } from '../client/index.js';
import { isFinal } from '../rule/status.js';
import { usePolling, useServer } from './hooks.js';
import { ReadNotice } from './notices.js';

/** A reader who is this close to the end of the log counts as being at its end. */
const END_TOLERANCE_PX = 8;

/** The core is asked only while the log is unfolded, which a finished operation's log is not at first. */
export function OperationLog({ operation }: { operation: Operation }): JSX.Element {
  const [open, setOpen] = useState(!isFinal(operation.status));
  // Without a choice, the log moves on to each new attempt.
  const [chosen, setChosen] = useState<number>();
  const attempt = chosen ?? operation.attempt;
  const choose = (number: number): void => setChosen(number === operation.attempt ? undefined : number);
  return (
    <details class="log" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Log</summary>
      {operation.attempt > 1 && (
        <select
          aria-label="Attempt whose log is shown"
          value={attempt}
          onChange={(event) => choose(Number(event.currentTarget.value))}
        >
          {Array.from({ length: operation.attempt }, (_, index) => (
            <option key={index} value={index + 1}>
              Attempt {index + 1}
            </option>
          ))}
        </select>
      )}
      {open && <AttemptLog key={attempt} operation={operation} attempt={attempt} />}
    </details>
  );
}

function AttemptLog({ operation, attempt }: { operation: Operation; attempt: number }): JSX.Element {
  const { api } = useServer();
  const growing = attempt === operation.attempt && (!isFinal(operation.status) || operation.stopping);
  const read = usePolling((signal) => api.logs(operation, { attempt, signal }), [], growing ? undefined : Infinity);
  return (
    <>
      <ReadNotice read={read} />
      {read.value ? (
        <Tail label={`Log of attempt ${attempt}`} text={read.value} />
      ) : (
        !read.error && <p class="quiet">{read.value === '' ? 'The core has no output of this attempt.' : 'Loading…'}</p>
      )}
    </>
  );
}

/**
 * Keeps the end of a growing text in view. A long log also loses lines at its beginning, so the text itself is held
 * still while the reader has scrolled up or selected some of it.
 */
function Tail({ label, text }: { label: string; text: string }): JSX.Element {
  const box = useRef<HTMLPreElement>(null);
  const [held, setHeld] = useState<string>();
  useLayoutEffect(() => {
    if (held === undefined) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [text, held]);

  function holdIfRead({ currentTarget: element }: { currentTarget: HTMLElement }): void {
    const scrolledUp = element.scrollHeight - element.scrollTop - element.clientHeight > END_TOLERANCE_PX;
    const selection = getSelection();
    const selected = selection?.isCollapsed === false && element.contains(selection.anchorNode);
    setHeld(scrolledUp || selected ? (held ?? text) : undefined);
  }

  return (
    <div class="tail">
      <pre
        ref={box}
        role="log"
        aria-live="off"
        aria-label={label}
        tabIndex={0}
        onScroll={holdIfRead}
        onPointerUp={holdIfRead}
      >
        {held ?? text}
      </pre>
      {held !== undefined && held !== text && <button onClick={() => setHeld(undefined)}>Show new output</button>}
    </div>
  );
}
