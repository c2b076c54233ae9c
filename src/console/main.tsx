// Finds out who is signed in, and shows the page that the address names.
import { type JSX, render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { keyOf } from '../client/display/fleet.js';
import { Dogwatch, DogwatchError } from '../client/index.js';
import { ALL_TENANTS } from '../rule/limits.js';
import { parseAddress, type Place } from './address.js';
import { ClusterPage } from './cluster-page.js';
import { ErrorNotice } from './components.js';
import { FleetPage } from './fleet-page.js';
import { type Connection, ServerContext, usePolling } from './hooks.js';
import { SignIn } from './sign-in.js';

const TOKEN_STORAGE_KEY = 'dogwatch-token';

function App(): JSX.Element {
  const [token, setToken] = useState(sessionStorage.getItem(TOKEN_STORAGE_KEY) ?? undefined);
  const [address, setAddress] = useState(location.hash);
  useEffect(() => addEventListener('hashchange', () => setAddress(location.hash)), []);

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

  const place = parseAddress(address);
  const name = place?.name;
  useEffect(() => void (document.title = name ? `${name} · Dogwatch` : 'Dogwatch'), [name]);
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
        {!signedOut && server && <Page server={server} place={place} />}
      </main>
    </>
  );
}

/** Every request of a cluster's page is for that cluster's tenant. */
function Page({ server, place }: { server: Connection; place: Place | null }): JSX.Element {
  const { api, session } = server;
  const tenant = place?.tenant ?? session.tenant;
  // An address without a tenant does not tell staff which cluster is meant, so they get the list of those that fit.
  if (!place || tenant === ALL_TENANTS) {
    return (
      <ServerContext.Provider value={server}>
        <FleetPage key={place?.name} search={place?.name} />
      </ServerContext.Provider>
    );
  }
  const cluster = { tenant, name: place.name };
  return (
    <ServerContext.Provider value={{ api: api.forTenant(tenant), session }}>
      <ClusterPage key={keyOf(cluster)} {...cluster} chosen={place.operation} />
    </ServerContext.Provider>
  );
}

render(<App />, document.body.appendChild(document.createElement('div')));
