// What this tab is signed in with. The tab's session storage keeps it through a reload, and no other tab can read it.

const TOKEN_KEY = 'dogwatch-token';
const GRANT_KEY = 'dogwatch-grant';

/** The address of the console and of the API, and the redirect URI of a sign-in. */
export const BASE_URL = new URL('.', location.href).href;

export interface Credentials {
  token: string;
  /** Only for a token that came from the OIDC issuer. */
  grant?: Grant;
}

export interface Grant {
  refreshToken?: string;
  /** When to ask for a new token, by this browser's clock. */
  renewAt?: number;
  expiresAt?: number;
}

export function loadCredentials(): Credentials | undefined {
  const [token, grant] = [sessionStorage.getItem(TOKEN_KEY), sessionStorage.getItem(GRANT_KEY)];
  return token ? { token, grant: grant ? (JSON.parse(grant) as Grant) : undefined } : undefined;
}

export function saveCredentials({ token, grant }: Credentials): void {
  forgetCredentials();
  sessionStorage.setItem(TOKEN_KEY, token);
  if (grant) sessionStorage.setItem(GRANT_KEY, JSON.stringify(grant));
}

export function forgetCredentials(): void {
  sessionStorage.removeItem(TOKEN_KEY);
  sessionStorage.removeItem(GRANT_KEY);
}
