// What became of the operations of a period, and whether the timeouts fit them.
import type { JSX } from 'preact';
import { timeOf } from '../client/display/period.js';
import { csvOf } from '../client/display/report-csv.js';
import { cellsOf, periodOf, retentionOf, shortfallsOf } from '../client/display/report.js';
import type { Report, ReportItem } from '../client/index.js';
import { MINUTE } from '../rule/time.js';
import { Table, Time, Title } from './components.js';
import { usePolling, useServer } from './hooks.js';
import { ReadNotice } from './notices.js';
import { Overview } from './report-bars.js';
import { Chooser, choiceIn } from './report-chooser.js';
import { Durations } from './report-durations.js';

export function ReportPage({ query }: { query: URLSearchParams }): JSX.Element {
  const { api } = useServer();
  const choice = choiceIn(query);
  const read = usePolling(
    async (signal) => {
      // With whole minutes, everyone who looks at "the last 7 days" asks for the same report, which the API shares.
      const now = Date.now() - (Date.now() % MINUTE);
      const period = { since: timeOf(choice.since, now), until: timeOf(choice.until, now) };
      return api.forTenant(choice.tenant).report(period, { signal });
    },
    [choice],
    MINUTE / 2,
  );
  const { value: report, error } = read;
  return (
    <div class="report">
      <div class="heading">
        <Title>Report</Title>
        {report && (
          <a href={`data:text/csv;charset=utf-8,${encodeURIComponent(csvOf(report))}`} download="dogwatch-report.csv">
            Download CSV
          </a>
        )}
      </div>
      <Chooser choice={choice} />
      <ReadNotice read={read} />
      {report ? <Figures report={report} /> : !error && <p class="empty">Counting…</p>}
    </div>
  );
}

function Figures({ report }: { report: Report }): JSX.Element {
  const { items, generatedAt } = report;
  return (
    <>
      <p class="quiet">
        {periodOf(report)}, counted at <Time at={generatedAt} />. {retentionOf(report)}
      </p>
      {shortfallsOf(report).map((text) => (
        <p key={text} class="notice" data-status="slowing" role="status">
          {text}
        </p>
      ))}
      {items.length === 0 ? (
        <p class="card empty">No operation was found in this period.</p>
      ) : (
        <>
          <Overview items={items} />
          <Durations items={items} />
          <FigureTable items={items} />
        </>
      )}
    </>
  );
}

/** On a phone the table scrolls sideways, so a keyboard must be able to reach it. */
function FigureTable({ items }: { items: ReportItem[] }): JSX.Element {
  const rows = items.map(cellsOf);
  return (
    <section class="card" aria-label="By core and kind" tabIndex={0}>
      <h2>By core and kind</h2>
      <Table name="Report" columns={Object.keys(rows[0] ?? {})}>
        {rows.map((cells) => (
          <tr key={`${cells.Core}/${cells.Kind}`}>
            {Object.entries(cells).map(([heading, cell]) => (
              <td key={heading}>{cell}</td>
            ))}
          </tr>
        ))}
      </Table>
    </section>
  );
}
