// Finds out who is signed in, and shows the pages to them.
import { type JSX, render } from 'preact';
import { useState } from 'preact/hooks';
import { Dogwatch, DogwatchError } from '../client/index.js';
import { ErrorNotice } from './components.js';
import { usePolling } from './hooks.js';
import { Pages } from './pages.js';
import { SignIn } from './sign-in.js';

const TOKEN_STORAGE_KEY = 'dogwatch-token';

function App(): JSX.Element {
  const [token, setToken] = useState(sessionStorage.getItem(TOKEN_STORAGE_KEY) ?? undefined);

  const { value: server, error } = usePolling(
    async (signal) => {
      // A page shows an error at once and polls again by itself, so resend only through a brief outage.
      const api = new Dogwatch({ url: new URL('.', location.href).href, token, patience: 4000 });
      return { api, session: await api.session({ signal }) };
    },
    [token],
    15_000,
  );
  const signedOut = error instanceof DogwatchError && error.status === 401;

  function signIn(next?: string): void {
    if (next) sessionStorage.setItem(TOKEN_STORAGE_KEY, next);
    else sessionStorage.removeItem(TOKEN_STORAGE_KEY);
    setToken(next);
  }

  const session = signedOut ? undefined : server?.session;
  return (
    <>
      <header class="top">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" width="22" height="22" /> Dogwatch
        </a>
        {session?.token && (
          <span>
            {session.token} · {session.staff ? `staff ${session.role}` : `${session.role} of ${session.tenant}`}{' '}
            <button onClick={() => signIn()}>Sign out</button>
          </span>
        )}
      </header>
      <main>
        {signedOut && <SignIn refused={token !== undefined} onToken={signIn} />}
        {!signedOut && !server && <ErrorNotice error={error} />}
        {!signedOut && server && <Pages server={server} />}
      </main>
    </>
  );
}

render(<App />, document.body.appendChild(document.createElement('div')));
