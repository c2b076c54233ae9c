// An event as a Slack message, in the words that the CLI and the console use.
import { truncate } from '../../rule/limits.js';
import { offersRetry, phasesAhead } from '../../rule/status.js';
import type { Operation } from '../types.js';
import type { PostedEvent } from '../webhook-message.js';
import { caveatOf, causeOf, nodesOf, retryMessage, titleOf } from './format.js';

// Slack allows 3,000 characters in a block, and advises at most 4,000 in `text`.
const MAX_CAUSE_LENGTH = 1500;
const MAX_NAME_LENGTH = 250;

/** Slack shows the blocks. Notifications and screen readers use `text`, which says the same. */
export function slackMessage(input: PostedEvent, consoleUrl?: string): object {
  const { tenant, operation } = input;
  const { id, cluster, kind, status } = operation;
  const link = consoleUrl && `${consoleUrl.replace(/\/*$/, '/')}#/tenants/${tenant}/clusters/${cluster}/${id}`;
  const details = detailsOf(input);
  const subject = `(tenant ${tenant}): ${kind}`;
  const heading = `*${link ? `<${link}|${cluster}>` : cluster}* ${subject} *${status}*`;
  const lines = [`${cluster} ${subject} ${status}`, details, timesOf(input, utc), link];
  return {
    text: lines.filter(Boolean).join('\n'),
    mrkdwn: false,
    parse: 'none',
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      // Only DNS labels and Dogwatch's own words go into mrkdwn, which has no way to escape its formatting.
      { type: 'section', text: { type: 'mrkdwn', verbatim: true, text: heading } },
      { type: 'section', text: { type: 'plain_text', emoji: false, text: details } },
      { type: 'context', elements: [{ type: 'mrkdwn', verbatim: true, text: timesOf(input, inReadersZone) }] },
    ],
  };
}

function detailsOf({ event, operation }: PostedEvent): string {
  const { attempt, core, reason } = operation;
  const title = escape(titleOf(operation), MAX_NAME_LENGTH);
  const cause = causeOf(operation);
  const code = reason && reason.message === cause ? `${reason.code}: ` : '';
  const author = [event.by, event.actor].filter(Boolean).join(' for ');
  const lines = [
    `Attempt ${attempt} of the ${title}${core ? `, on the core ${core}` : ''}: ${nodesOf(operation)}.`,
    retryMessage(event.cause, operation),
    cause && escape(code + cause, MAX_CAUSE_LENGTH),
    caveatOf(operation),
    author && `By ${escape(author, MAX_NAME_LENGTH)}.`,
  ];
  return lines.filter(Boolean).join('\n');
}

/** A message may arrive late, so it says when its event happened, and gives the deadline as a time. */
function timesOf({ event, operation }: PostedEvent, format: (time: string) => string): string {
  return [`As of ${format(event.at)}.`, nextOf(operation, format)].filter(Boolean).join(' ');
}

function nextOf({ status, deadlines }: Operation, format: (time: string) => string): string | null {
  const [next] = phasesAhead(status);
  if (next) return `Next deadline: ${next} at ${format(deadlines[next])}.`;
  return offersRetry(status) ? 'It has no further deadline, and waits for a retry or a cancel.' : null;
}

function utc(time: string): string {
  return `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`;
}

function inReadersZone(time: string): string {
  return `<!date^${Math.floor(Date.parse(time) / 1000)}^{date_short} {time}|${utc(time)}>`;
}

/** Makes one line in which Slack finds no mention or link. The cut leaves no half of an entity or a character. */
function escape(text: string, length: number): string {
  const line = text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim();
  const escaped = line.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return truncate(escaped, length).replace(/(&\w*|\p{Cs})…$/u, '…');
}
