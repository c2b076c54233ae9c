// The core contract of src/cores/conformance, as tests.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { contractChecks, type Scope } from '../../src/cores/conformance/checks.js';
import { Trial, type TrialOptions } from '../../src/cores/conformance/trial.js';
import type { Core } from '../../src/cores/core.js';

export interface Subject extends Partial<TrialOptions> {
  /** The core must finish its work without help from the test. */
  core: Core;
  /** Called last, when the clusters have been deleted. */
  close?: () => unknown;
}

/** `open` runs in a `beforeAll`, after those of the file. */
export function describeContract(name: string, open: () => Subject | Promise<Subject>, scope?: Scope) {
  describe(`${name} keeps the core contract`, () => {
    const checks = contractChecks(scope);
    const runs: Promise<unknown>[] = [];
    let subject: Subject | undefined;
    let trial: Trial | undefined;

    beforeAll(async () => {
      subject = await open();
      trial = new Trial(subject.core, { timeoutMs: 90_000, pollInterval: 50, quietPeriodMs: 500, ...subject });
    });

    afterAll(async () => {
      try {
        await trial?.cleanUp();
      } finally {
        await subject?.close?.();
      }
    });

    /** Runs the earlier checks first if they have not run, so that any one test can be chosen alone. */
    async function run(index: number) {
      for (const [earlier, { name }] of checks.slice(0, index).entries()) {
        await once(earlier).catch(() => expect.fail(`Not run, because this failed: ${name}`));
      }
      await once(index);
    }
    const once = (index: number) => (runs[index] ??= checks[index].run(trial!));

    test('its check says what it reached', async () => {
      expect(await subject!.core.check({ signal: AbortSignal.timeout(60_000) })).toMatch(/\S/);
    });

    for (const [index, check] of checks.entries()) test(check.name, () => run(index));
  });
}
