// Finds out who is signed in, and shows the pages to them.
import { type JSX, render } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Dogwatch, DogwatchError, type Session } from '../client/index.js';
import { ErrorNotice } from './components.js';
import { usePolling } from './hooks.js';
import { Pages } from './pages.js';
import { BASE_URL, forgetCredentials, loadCredentials, saveCredentials } from './sign-in/credentials.js';
import { guardHistory, setUser } from './sign-in/history.js';
import { currentToken, finishSignIn, recordSignOut } from './sign-in/oidc.js';
import { SignInPage } from './sign-in/page.js';

// A page shows an error at once and polls again by itself, so resend only through a brief outage.
const api = new Dogwatch({ url: BASE_URL, token: currentToken, patience: 4000 });

/** `failure` is why the sign-in that has just come back from the issuer failed. */
function App({ failure }: { failure?: unknown }): JSX.Element {
  const [signedOut, setSignedOut] = useState<{ refusal?: unknown }>();
  function signIn(token: string): void {
    saveCredentials({ token });
    setSignedOut(undefined);
  }
  if (!signedOut) return <SignedIn onRefused={(refusal) => setSignedOut({ refusal: refusal ?? failure })} />;
  return (
    <Frame>
      <SignInPage refusal={signedOut.refusal} onToken={signIn} />
    </Frame>
  );
}

function SignedIn({ onRefused }: { onRefused: (refusal?: Error) => void }): JSX.Element {
  const { value: session, error } = usePolling(readSession, [], 5000);
  // A refused token is forgotten before the refusal is painted.
  useLayoutEffect(() => {
    const credentials = loadCredentials();
    if (!(error instanceof DogwatchError) || !(error.status === 401 || (error.status === 403 && credentials))) return;
    forgetCredentials();
    // A user whom the issuer knows and Dogwatch does not has to be able to choose another account.
    if (error.status === 403) recordSignOut();
    onRefused(credentials && error);
  }, [error]);
  return (
    <Frame session={session}>{session ? <Pages server={{ api, session }} /> : <ErrorNotice error={error} />}</Frame>
  );
}

/** The address is settled before any page sees the session. */
async function readSession(signal: AbortSignal): Promise<Session> {
  const session = await api.session({ signal });
  setUser(session);
  return session;
}

/** The reload ends whatever the page still does in the user's name. */
function signOut(): void {
  if (loadCredentials()?.grant) recordSignOut();
  forgetCredentials();
  setUser(undefined);
  location.reload();
}

function Frame({ session, children }: { session?: Session; children: JSX.Element }): JSX.Element {
  return (
    <>
      <header class="top">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" width="22" height="22" /> Dogwatch
        </a>
        {session?.token && (
          <span>
            {session.token} · {session.staff ? `staff ${session.role}` : `${session.role} of ${session.tenant}`}{' '}
            <button onClick={signOut}>Sign out</button>
          </span>
        )}
      </header>
      <main>{children}</main>
    </>
  );
}

guardHistory();
const failure = await finishSignIn().catch((error: unknown) => error);
render(<App failure={failure} />, document.body.appendChild(document.createElement('div')));
