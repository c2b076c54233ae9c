import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { ErrorNotice } from './components.js';

export function SignIn({ refused, onToken }: { refused: boolean; onToken: (token: string) => void }): JSX.Element {
  const [token, setToken] = useState('');
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);
  function submit(event: Event): void {
    event.preventDefault();
    onToken(token.trim());
  }
  return (
    <form class="card sign-in" onSubmit={submit}>
      <h1>Sign in</h1>
      <ErrorNotice error={refused && new Error('That token is not known.')} />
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
      <p class="quiet">The token is kept in this tab until you close the tab.</p>
      <button class="primary">Sign in</button>
    </form>
  );
}
