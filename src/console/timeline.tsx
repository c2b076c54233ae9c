// Draws each attempt as a bar of its three phases, filled as far as its clock has run.
import type { JSX } from 'preact';
import { countdownOf, formatTimeSpan } from '../client/display/format.js';
import { type Attempt, attemptsOf, elapsedFraction } from '../client/display/timeline.js';
import type { Operation } from '../client/index.js';
import { Badge, Time } from './components.js';
import { useNow } from './hooks.js';

export function Timeline({ operation }: { operation: Operation }): JSX.Element {
  const now = useNow();
  return (
    <ol class="timeline" aria-label="Attempts">
      {attemptsOf(operation).map((attempt) => (
        <li key={attempt.number}>
          <div class="caption">
            <span>
              <b>Attempt {attempt.number}</b> from <Time at={attempt.began} />
            </span>
            {attempt.end ? (
              <span>
                <Badge status={attempt.end.status} /> after {formatTimeSpan(attempt.end.at - attempt.began)}
              </span>
            ) : (
              <b class="countdown">{countdownOf(operation, now)}</b>
            )}
          </div>
          <Bar attempt={attempt} now={now} />
        </li>
      ))}
    </ol>
  );
}

function Bar({ attempt: { began, spans, end }, now }: { attempt: Attempt; now: number }): JSX.Element {
  const whole = { from: began, to: spans.at(-1)?.to ?? began };
  const reached = end?.at ?? now;
  return (
    <div class="bar">
      {spans.map((each) => (
        <div
          key={each.status}
          class="span"
          data-status={each.status}
          style={{ width: percent(elapsedFraction(whole, each.to) - elapsedFraction(whole, each.from)) }}
        >
          <div class="track">
            <div class="passed" style={{ width: percent(elapsedFraction(each, reached)) }} />
          </div>
          {each.status} <span class="quiet">{formatTimeSpan(each.to - each.from)}</span>
        </div>
      ))}
      {!end && (
        <div class="now" style={{ left: percent(elapsedFraction(whole, now)) }}>
          <span>now</span>
        </div>
      )}
    </div>
  );
}

function percent(fraction: number): string {
  return `${100 * fraction}%`;
}
