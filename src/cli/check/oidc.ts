// Checks the OIDC issuer as the API uses it.
import { Issuer } from '../../api/access/issuer.js';
import { oidcAuthenticator } from '../../api/access/oidc.js';
import type { OidcConfig } from '../../config/oidc.js';
import { messageOf } from '../../process/start-error.js';
import { type Finding, findingOf } from './report.js';

/** If `token` is a JWT, the last finding says what it signs in as. */
export async function checkOidc(config: OidcConfig, token = ''): Promise<Finding[]> {
  const issuer = new Issuer(config);
  const reached = await findingOf('oidc', () => checkIssuer(issuer));
  if (!reached.ok) return [reached];
  const findings = [reached];
  if (config.staffTenant === undefined) {
    const text = 'no JWT is staff. To let your own team see every tenant, set oidc.staffTenant.';
    findings.push({ ok: true, warn: true, subject: 'oidc', text });
  }
  const tried = await findingOf('oidc: DOGWATCH_TOKEN', async () => {
    const principal = await oidcAuthenticator(issuer)(token);
    if (!principal) return '';
    const { name, role, staff, tenant } = principal;
    return `signs in as ${name}, ${staff ? `staff ${role}` : `${role} of ${tenant}`}`;
  });
  return tried.text ? [...findings, tried] : findings;
}

async function checkIssuer(issuer: Issuer): Promise<string> {
  const { issuer: url, clientId } = issuer.config;
  const { metadata, keys } = await issuer.discover().catch((error: unknown) => {
    throw new Error(
      `${url} cannot be discovered (${causeOf(error)}). Check that it runs, and that oidc.issuer is the "iss" of its tokens.`,
    );
  });
  await keys.reload().catch((error: unknown) => {
    throw new Error(`the keys at ${metadata.jwks_uri} cannot be read (${causeOf(error)}). Let the API reach that URL.`);
  });
  const count = keys.jwks()?.keys.length ?? 0;
  if (count === 0) throw new Error(`${metadata.jwks_uri} has no key. Have the issuer sign with RSA or EC keys.`);
  const methods = metadata.code_challenge_methods_supported ?? ['S256'];
  if (clientId && !(metadata.authorization_endpoint && metadata.token_endpoint && methods.includes('S256'))) {
    throw new Error(`${url} does not offer the code flow with PKCE (S256). Turn that on, or remove oidc.clientId.`);
  }
  return `${url} answers, and has ${count} ${count === 1 ? 'key' : 'keys'}`;
}

/** The libraries keep the refused connection, the response or the issuer's own name in `cause`. */
function causeOf(error: unknown): string {
  const { cause } = error as { cause?: { message?: string; status?: number; body?: { issuer?: unknown } } };
  if (cause?.status) return `HTTP ${cause.status}`;
  if (typeof cause?.body?.issuer === 'string') return `it calls itself ${cause.body.issuer}`;
  return cause?.message || messageOf(error);
}
