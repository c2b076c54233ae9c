import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Dogwatch } from '../../client/index.js';
import { ErrorNotice } from '../components.js';
import { useAction, usePolling } from '../hooks.js';
import { BASE_URL } from './credentials.js';
import { beginSignIn } from './oidc.js';

interface Props {
  /** Why the last sign-in failed or ended. */
  refusal?: unknown;
  onToken: (token: string) => void;
}

export function SignInPage({ refusal, onToken }: Props): JSX.Element {
  const api = new Dogwatch({ url: BASE_URL, patience: 0 });
  const { value: ways, error } = usePolling((signal) => api.signIn({ signal }), []);
  const singleSignOn = useAction();
  return (
    <section class="card sign-in">
      <h1>Sign in</h1>
      <ErrorNotice error={singleSignOn.error ?? error ?? refusal} />
      {ways?.oidc && (
        <p>
          <button class="primary" aria-disabled={singleSignOn.busy} onClick={() => singleSignOn.run(beginSignIn)}>
            Sign in with single sign-on
          </button>
        </p>
      )}
      {ways && (ways.tokens || !ways.oidc) && <TokenForm only={!ways.oidc} onToken={onToken} />}
      <p class="quiet">You stay signed in until you sign out or close this tab.</p>
    </section>
  );
}

function TokenForm({ only, onToken }: Pick<Props, 'onToken'> & { only: boolean }): JSX.Element {
  const [token, setToken] = useState('');
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => (only ? field.current?.focus() : undefined), []);
  function submit(event: Event): void {
    event.preventDefault();
    onToken(token.trim());
  }
  return (
    <form onSubmit={submit}>
      <label>
        API token
        <input
          ref={field}
          type="password"
          required
          pattern="\s*[!-~]+\s*"
          value={token}
          onInput={(event) => setToken(event.currentTarget.value)}
        />
      </label>
      <p>
        <button class={only ? 'primary' : ''}>Sign in</button>
      </p>
    </form>
  );
}
