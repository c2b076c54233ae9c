// Keeps one user's addresses, which hold searches and cluster names, from the next user of the same tab. A page cannot
// delete entries of the browser's history. So each entry names its user, and is overwritten when another user meets it.
import type { Session } from '../../client/index.js';

const USER_KEY = 'dogwatch-user';

/** Call this before anything else listens for changes of the address. */
export function guardHistory(): void {
  addEventListener('popstate', claimEntry);
  // The browser may bring back a whole earlier page, with what it showed then.
  addEventListener('pageshow', ({ persisted }) => {
    if (!persisted) return;
    document.body.replaceChildren();
    location.reload();
  });
  claimEntry();
}

/** Undefined means that the user has signed out. */
export function setUser(session: Session | undefined): void {
  if (session) sessionStorage.setItem(USER_KEY, `${session.tenant}/${session.token}`);
  else sessionStorage.removeItem(USER_KEY);
  claimEntry();
}

/** The entry belongs to the tab's last user, if there was one, and so is overwritten if someone else signs in. */
export function replaceAddress(url: string): void {
  history.replaceState({ user: sessionStorage.getItem(USER_KEY) }, '', url);
}

function claimEntry(): void {
  const user = sessionStorage.getItem(USER_KEY);
  const owner = (history.state as { user?: string | null } | null)?.user ?? user;
  history.replaceState({ user }, '', owner === user ? null : '#/');
}
