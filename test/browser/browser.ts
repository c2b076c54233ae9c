import { chromium, type BrowserContextOptions } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import which from 'which';

/** Await this at the top of a test file. It returns a function that opens a page in a new browser profile. */
export async function useBrowser() {
  const executablePath = process.env.DOGWATCH_CHROMIUM ?? (await which('chromium', { nothrow: true }));
  if (!executablePath) throw new Error('These tests need "chromium" on PATH, or its path in DOGWATCH_CHROMIUM.');
  const browser = await chromium.launch({ executablePath, args: ['--disable-quic'] });
  afterAll(() => browser.close());

  /** The test fails if the page throws, violates its Content Security Policy, or sends a request to another origin. */
  return async function open(url: string, options: BrowserContextOptions = {}, otherOrigins: string[] = []) {
    const context = await browser.newContext(options);
    const errors: string[] = [];
    await context.route(
      ({ origin }) => origin !== new URL(url).origin && !otherOrigins.includes(origin),
      (route) => (errors.push(route.request().url()), route.abort()),
    );
    const page = await context.newPage();
    page.setDefaultTimeout(60_000);
    page.on('pageerror', (error) => errors.push(String(error)));
    page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && errors.push(message.text()));
    onTestFinished(async () => {
      await context.close();
      expect(errors).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}
