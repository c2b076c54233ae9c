// Draws when operations succeeded against their deadlines. Deadlines differ between operations, so the three phases
// have one width, and each operation is placed by its own clock.
import type { JSX } from 'preact';
import { formatDeadline, formatShare, formatSpan } from '../client/display/report.js';
import type { ReportItem } from '../client/index.js';
import { sum } from '../rule/facts.js';
import { KIND_RULES } from '../rule/kinds.js';
import { PHASES, type Status } from '../rule/status.js';

/** Widths are in percent and heights in pixels, so that a narrow chart keeps the size of its text. */
const PHASE_WIDTH = 28;
const [PLOT_TOP, BASELINE, HEIGHT] = [38, 112, 168];

/** The part of the chart in which an operation has this status. */
interface Zone {
  status: Status;
  left: number;
  width: number;
  bins: number[];
}

export function Durations({ items }: { items: ReportItem[] }): JSX.Element {
  return (
    <section aria-label="Do the timeouts fit?">
      <h2>Do the timeouts fit?</h2>
      <p class="quiet">
        The bars show when operations succeeded, each against its own deadlines. The last bar counts those that timed
        out, so one that succeeded after a restart is drawn twice. Timeouts fit when nearly all succeed before slowing.
        p50 and p95 run from submission to success, so they include any wait for a retry.
      </p>
      <div class="charts">
        {items.map((item) => (
          <DurationCard key={`${item.core}/${item.kind}`} item={item} />
        ))}
      </div>
    </section>
  );
}

function DurationCard({ item }: { item: ReportItem }): JSX.Element {
  const zones = zonesOf(item);
  const onTime = sum(item.histogram.slowing);
  const drawn = sum(zones.flatMap(({ bins }) => bins));
  const varies = PHASES.some((phase) => item.deadlines[phase]?.min !== item.deadlines[phase]?.max);
  return (
    <figure class="card">
      <figcaption>
        <h3>
          {item.core} {item.kind}
        </h3>
        {drawn > 0 ? `${formatShare(onTime, drawn)} before slowing` : 'None to draw yet'}
      </figcaption>
      <svg class="durations" height={HEIGHT} role="img" aria-label={describe(item)}>
        {zones.map((zone) => (
          <ZoneBars key={zone.status} zone={zone} tallest={Math.max(...zones.flatMap(({ bins }) => bins))} />
        ))}
        {PHASES.map((phase, index) => (
          <Deadline key={phase} x={percent((index + 1) * PHASE_WIDTH)} after={item.deadlines[phase]?.median} />
        ))}
        <Percentile item={item} name="p50" y={BASELINE + 34} />
        <Percentile item={item} name="p95" y={BASELINE + 51} />
      </svg>
      {varies && (
        <p class="quiet">
          The axis has the median deadlines. Slowing came after {formatDeadline(item, 'slowing')}, and error after{' '}
          {formatDeadline(item, 'error')}.
        </p>
      )}
    </figure>
  );
}

function zonesOf({ kind, histogram, timedOut }: ReportItem): Zone[] {
  const phases = PHASES.map((phase, index) => ({
    status: PHASES[index - 1] ?? KIND_RULES[kind].firstStatus,
    left: index * PHASE_WIDTH,
    width: PHASE_WIDTH,
    bins: histogram[phase],
  }));
  const left = PHASES.length * PHASE_WIDTH;
  // The empty bins keep the one bar as narrow as the others.
  return [...phases, { status: 'error', left, width: 100 - left, bins: [0, 0, timedOut, 0, 0] }];
}

function ZoneBars({ zone: { status, left, width, bins }, tallest }: { zone: Zone; tallest: number }): JSX.Element {
  const [middle, step] = [percent(left + width / 2), width / bins.length];
  return (
    <g data-status={status}>
      <rect class="rest" x={percent(left)} width={percent(width)} height={BASELINE} />
      <text class="status" x={middle} y={15}>
        {status}
      </text>
      <text x={middle} y={31}>
        {sum(bins).toLocaleString()}
      </text>
      {bins.map((count, index) => {
        // A single operation stays visible beside thousands.
        const height = count && Math.max(2, ((BASELINE - PLOT_TOP) * count) / tallest);
        const x = percent(left + (index + 0.1) * step);
        return <rect key={index} x={x} y={BASELINE - height} width={percent(0.8 * step)} height={height} />;
      })}
    </g>
  );
}

function Deadline({ x, after }: { x: string; after?: number }): JSX.Element {
  return (
    <>
      <line x1={x} x2={x} y2={BASELINE + 4} />
      <text x={x} y={BASELINE + 17}>
        {formatSpan(after)}
      </text>
    </>
  );
}

/** A mark on the axis, with its label on the side that has room. */
function Percentile({ item, name, y }: { item: ReportItem; name: 'p50' | 'p95'; y: number }): JSX.Element | null {
  const duration = item[name];
  if (duration === null) return null;
  const x = placeOf(duration, item);
  const side = x < 50 ? { class: 'after', dx: 8 } : { class: 'before', dx: -8 };
  return (
    <g class="percentile">
      <line x2={percent(x)} y1={y - 4} y2={y - 4} />
      <circle cx={percent(x)} cy={y - 4} r={3.5} />
      <text x={percent(x)} y={y} {...side}>
        {name} {formatSpan(duration)}
      </text>
    </g>
  );
}

/** Where a duration lies among the median deadlines. Beyond the last one, the axis has no scale. */
function placeOf(duration: number, { deadlines }: ReportItem): number {
  let from = 0;
  for (const [index, phase] of PHASES.entries()) {
    const to = deadlines[phase]?.median ?? 0;
    if (duration < to) return (index + (duration - from) / (to - from)) * PHASE_WIDTH;
    from = to;
  }
  return (100 + PHASES.length * PHASE_WIDTH) / 2;
}

function describe(item: ReportItem): string {
  const phases = PHASES.map(
    (phase) => `${sum(item.histogram[phase])} before ${phase} at ${formatDeadline(item, phase)}`,
  );
  const percentiles = `p50 ${formatSpan(item.p50)}, p95 ${formatSpan(item.p95)}`;
  return `Succeeded: ${phases.join(', then ')}. Timed out: ${item.timedOut}. ${percentiles}.`;
}

function percent(value: number): string {
  return `${value}%`;
}
