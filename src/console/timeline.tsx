// Each attempt as a bar of its three phases, filled as far as its clock has run.
import type { JSX } from 'preact';
import { countdownOf, span } from '../client/display/format.js';
import { type Attempt, attemptsOf, shareOf } from '../client/display/timeline.js';
import type { Operation } from '../client/index.js';
import { useNow } from './live.js';
import { Badge, Time } from './parts.js';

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
                <Badge status={attempt.end.status} /> after {span(attempt.end.at - attempt.began)}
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
          style={{ width: percent(shareOf(whole, each.to) - shareOf(whole, each.from)) }}
        >
          <div class="track">
            <div class="passed" style={{ width: percent(shareOf(each, reached)) }} />
          </div>
          {each.status} <span class="quiet">{span(each.to - each.from)}</span>
        </div>
      ))}
      {!end && (
        <div class="now" style={{ left: percent(shareOf(whole, now)) }}>
          <span>now</span>
        </div>
      )}
    </div>
  );
}

function percent(share: number): string {
  return `${100 * share}%`;
}
