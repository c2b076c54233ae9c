// Interferes with the console's own requests.
import type { Page } from 'playwright-core';

/** Holds back each matching request until `release` is called. `sent` resolves when the first one is held. */
export async function holdRequests(page: Page, url: string | RegExp, method = 'GET') {
  let release!: () => void;
  let onSent!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  const sent = new Promise<void>((resolve) => (onSent = resolve));
  await page.route(url, async (route) => {
    if (route.request().method() === method) await (onSent(), released);
    await route.fallback();
  });
  return { sent, release };
}

/** Lets each matching request reach the API, and drops its response, until the returned function is called. */
export async function loseResponses(page: Page, url: string | RegExp) {
  let losing = true;
  await page.route(url, async (route) => {
    if (!losing) return route.fallback();
    await route.fetch();
    await route.abort();
  });
  return () => void (losing = false);
}
