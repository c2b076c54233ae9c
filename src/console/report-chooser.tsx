// Chooses the period and the tenant of the report, which live in the address.
import type { JSX } from 'preact';

/** `since` and `until` are written as for `dogwatch report`. */
export interface Choice {
  since?: string;
  until?: string;
  tenant?: string;
}

const PRESETS = [
  { label: '24 hours', since: '24h' },
  { label: '7 days', since: '7d' },
  { label: '30 days', since: '30d' },
  { label: 'All', since: undefined },
];

export function choiceIn(query: URLSearchParams): Choice {
  const [since, until, tenant] = ['since', 'until', 'tenant'].map((name) => query.get(name) || undefined);
  return { since, until, tenant };
}

function addressOf(choice: Choice): string {
  const given = Object.entries(choice).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `#/report?${new URLSearchParams(given)}` : '#/report';
}

/** A date field can show neither a duration nor a time of day. */
function dateIn(text = ''): string {
  return /^\d{4}-\d\d-\d\d$/.test(text) ? text : '';
}

export function Chooser({ choice }: { choice: Choice }): JSX.Element {
  const { since, until, tenant } = choice;

  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.currentTarget)) as Required<Choice>;
    // A field that was left alone keeps what the address has, which the field may be unable to show.
    const kept = (name: 'since' | 'until'): string | undefined =>
      fields[name] === dateIn(choice[name]) ? choice[name] : fields[name];
    location.hash = addressOf({ since: kept('since'), until: kept('until'), tenant: fields.tenant.trim() });
  }

  const chosen = until ? undefined : PRESETS.find((preset) => preset.since === since);
  return (
    <form key={addressOf(choice)} class="chooser" aria-label="Period and tenant" onSubmit={submit}>
      <div class="presets" role="group" aria-label="Period">
        {PRESETS.map((preset) => (
          <a key={preset.label} href={addressOf({ since: preset.since, tenant })} aria-current={preset === chosen}>
            {preset.label}
          </a>
        ))}
      </div>
      <label>
        From (UTC)
        <input type="date" name="since" defaultValue={dateIn(since)} />
      </label>
      <label>
        Before (UTC)
        <input type="date" name="until" defaultValue={dateIn(until)} />
      </label>
      <label>
        Tenant
        <input name="tenant" defaultValue={tenant} placeholder="All tenants" autoCapitalize="none" />
      </label>
      <button>Show</button>
    </form>
  );
}
