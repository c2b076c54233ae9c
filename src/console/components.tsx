// Small components that several pages use.
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { countdownOf } from '../client/display/format.js';
import type { Health, Operation } from '../client/index.js';
import type { ClusterStatus, Status } from '../rule/status.js';
import { useNow, useServer } from './hooks.js';

const ICONS: Record<Status | ClusterStatus | Health, string> = {
  provisioning: '○',
  processing: '○',
  deleting: '○',
  slowing: '◑',
  pending: '▲',
  error: '✕',
  failed: '✕',
  succeeded: '✓',
  running: '✓',
  canceled: '–',
  ok: '✓',
  degraded: '▲',
  missing: '✕',
  unknown: '?',
};

/** Shows the status as text and an icon, so that colour is never the only indicator. */
export function Badge({ status }: { status: keyof typeof ICONS }): JSX.Element {
  return (
    <span class="badge" data-status={status}>
      <span aria-hidden="true">{ICONS[status]}</span> {status}
    </span>
  );
}

export function Countdown({ operation }: { operation: Operation }): JSX.Element {
  return <span class="countdown">{countdownOf(operation, useNow())}</span>;
}

export function Time({ at }: { at: string | number }): JSX.Element {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {today ? date.toLocaleTimeString([], { hourCycle: 'h23' }) : date.toLocaleString([], { hourCycle: 'h23' })}
    </time>
  );
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : 'Something went wrong.';
}

export function ErrorNotice({ error }: { error: unknown }): JSX.Element | null {
  if (!error) return null;
  return (
    <p class="notice" data-status="error" role="alert">
      {messageOf(error)}
    </p>
  );
}

/** Opens in a new tab. The address may come from a core, so anything but a web address shows nothing. */
export function ExternalLink({ href, children }: { href?: string | null; children: string }): JSX.Element | null {
  if (!href || !/^https?:\/\//i.test(href)) return null;
  return (
    <a href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** Shows nothing for a core that takes orders. */
export function ReadOnlyNote({ core }: { core: string }): JSX.Element | null {
  if (!useServer().session.cores.some(({ name, readOnly }) => name === core && readOnly)) return null;
  return <p class="quiet">The core {core} is read-only: Dogwatch watches its clusters, and sends it no order.</p>;
}

/** A page's heading. It gets the focus, so that a keyboard or screen reader starts there after following a link. */
export function Title({ children }: { children: ComponentChildren }): JSX.Element {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  return (
    <h1 ref={heading} tabIndex={-1}>
      {children}
    </h1>
  );
}

export function Table(props: { name: string; columns: string[]; children: ComponentChildren }): JSX.Element {
  return (
    <table aria-label={props.name} data-name={props.name}>
      <thead>
        <tr>
          {props.columns.map((column) => (
            <th key={column}>{column}</th>
          ))}
        </tr>
      </thead>
      <tbody>{props.children}</tbody>
    </table>
  );
}
