// The report's bar charts. Each is a table whose rows hold a label, a bar and the number.
import type { JSX } from 'preact';
import { type Count, decidedOf, formatShare, totalOf } from '../client/display/report.js';
import type { ReportItem } from '../client/index.js';
import type { Status } from '../rule/status.js';

interface Bar {
  label: string;
  part: number;
  whole: number;
  /** Gives the bar its colour. */
  status: Status;
}

type Series = [label: string, count: Count, status: Status][];

const STANDING: Series = [
  ['Succeeded', 'succeeded', 'succeeded'],
  ['In progress', 'inProgress', 'processing'],
  ['In failed or error', 'stuck', 'error'],
  ['Canceled or superseded', 'canceled', 'canceled'],
];
const TROUBLE: Series = [
  ['Slowed', 'slowed', 'slowing'],
  ['Timed out', 'timedOut', 'error'],
  ['Failed', 'failed', 'failed'],
];
const RETRIES: Series = [
  ['Resynced', 'resynced', 'succeeded'],
  ['Restarted', 'restarted', 'processing'],
  ['Restarted, then succeeded', 'succeededAfterRestart', 'succeeded'],
  ['Refused', 'refused', 'pending'],
];

export function Overview({ items }: { items: ReportItem[] }): JSX.Element {
  const total = totalOf(items, 'total');
  const barsOf = (series: Series): Bar[] =>
    series.map(([label, count, status]) => ({ label, part: totalOf(items, count), whole: total, status }));
  const rates = items.map((item): Bar => {
    return { label: `${item.core} ${item.kind}`, part: item.succeeded, whole: decidedOf([item]), status: 'succeeded' };
  });
  return (
    <div class="charts">
      <Bars
        title="Success rate"
        headline={formatShare(totalOf(items, 'succeeded'), decidedOf(items))}
        note="Of the operations that are no longer in progress. Canceled ones count against it."
        bars={rates}
      />
      <Bars title="Operations" headline={total.toLocaleString()} note="Where they stand now." bars={barsOf(STANDING)} />
      <Bars title="Trouble on the way" note="At any time, even if they succeeded later." bars={barsOf(TROUBLE)} />
      <Bars title="What retries did" note="A resync found the work done, and ran nothing." bars={barsOf(RETRIES)} fit />
    </div>
  );
}

/** With `fit`, the longest bar fills its track, and no share is shown. */
function Bars(props: { title: string; headline?: string; note: string; bars: Bar[]; fit?: boolean }): JSX.Element {
  const { title, headline, note, bars, fit } = props;
  const longest = Math.max(...bars.map(({ part }) => part));
  return (
    <section class="card" aria-label={title}>
      <h2>
        {title} <b>{headline}</b>
      </h2>
      <p class="quiet">{note}</p>
      <table class="bars">
        <tbody>
          {bars.map(({ label, part, whole, status }) => (
            <tr key={label} data-status={status}>
              <th scope="row">{label}</th>
              <td>
                <svg aria-hidden="true">
                  <rect class="rest" width="100%" height="100%" />
                  {part > 0 && <rect width={`${Math.max(1, (100 * part) / (fit ? longest : whole))}%`} height="100%" />}
                </svg>
              </td>
              <td>{part.toLocaleString()}</td>
              {!fit && <td class="quiet">{formatShare(part, whole)}</td>}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
