// A running stack on the sandbox, whose console signs in at a real OpenID provider.
import { afterAll } from 'vitest';
import { startIdentityProvider } from '../support/identity-provider.js';
import { createStack } from '../support/stack.js';

interface Options {
  accounts: Record<string, object>;
  tokens: { secret: string; [key: string]: unknown }[];
  config?: object;
}

/** Await it at the top of a test file. */
export async function useSingleSignOn({ accounts, tokens, config }: Options) {
  const provider = await startIdentityProvider(accounts);
  const stack = await createStack({
    config: {
      speed: 600,
      oidc: provider.config,
      tokens: tokens.map((token, index) => ({ ...token, secret: undefined, tokenEnv: `TOKEN_${index}` })),
      ...config,
    },
    env: Object.fromEntries(tokens.map(({ secret }, index) => [`TOKEN_${index}`, secret])),
  });
  afterAll(() => stack.close().finally(provider.stop));
  provider.reconfigure({ redirectUri: `${stack.http.url}/` });
  await stack.start();

  async function signIn(page, account: string) {
    await page.getByRole('button', { name: 'Sign in with single sign-on' }).click();
    await page.getByLabel('Account').fill(account);
    await page.getByRole('button', { name: 'Continue' }).click();
  }
  return { stack, provider, signIn };
}
