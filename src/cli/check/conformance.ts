// Runs the core contract against one of the config's cores, and leaves no cluster behind.
import type { Config } from '../../config/config.js';
import { timerDelay } from '../../config/fields/duration.js';
import { type Check, contractChecks, MAX_WORKERS, type Scope } from '../../cores/conformance/checks.js';
import { Trial } from '../../cores/conformance/trial.js';
import { featuresOf, type NamedCore, openCore } from '../../cores/registry.js';
import { StartError } from '../../process/start-error.js';
import { DEFAULT_TIMEOUTS } from '../../rule/deadlines.js';
import { isLater, isVersion } from '../../rule/version.js';
import type { CheckOptions } from '../options.js';
import { checkCore } from './cores.js';
import { findingOf, printLine, report } from './report.js';

const SECOND = 1000;
const EXIT_INTERRUPTED = 130;

export async function checkConformance(config: Config, options: CheckOptions): Promise<void> {
  const core = chosenCore(config, options.core);
  const [name, coreConfig] = core;
  if (coreConfig.readOnly) {
    throw new StartError(`--conformance builds and deletes real clusters, and the core "${name}" is readOnly.`);
  }
  const scope = scopeOf(core, options);
  if (!report(await checkCore(config, core, options))) return;

  const { slowing, pending, error } = (config.policy.timeouts[name] ?? DEFAULT_TIMEOUTS).provision;
  const { pollInterval } = config.policy.pacing;
  const { interrupt, giveUp } = interrupts();
  const settings = {
    version: options.clusterVersion,
    parameters: options.parameters,
    timeoutMs: timerDelay(options.timeLimit ?? slowing + pending + error),
    pollInterval: Math.min(pollInterval, SECOND),
    quietPeriodMs: Math.max(pollInterval, SECOND),
    notify: (message: string) => printLine('', message),
  };
  const trial = new Trial(openCore(config, core, options), settings, interrupt);
  const cluster = (): string => `${trial.cluster.name} (id ${trial.cluster.id})`;
  printLine(
    '',
    `Each part of this test builds a real cluster on ${name}, of up to ${MAX_WORKERS} worker nodes, and deletes it. The first is ${cluster()}.`,
  );
  if (!options.failingParameters)
    printLine('', 'To test how the core reports a failure too, add --failing-parameters.');
  if (featuresOf(coreConfig).includes('upgrade') && !options.upgradeTo) {
    const text = 'not tested. Add --upgrade-to with a version to which the core can upgrade a new cluster.';
    report({ ok: true, warn: true, subject: 'upgrade', text });
  }

  await runChecks(contractChecks(scope), trial, interrupt);
  if (!trial.needsCleanUp) return;
  printLine('', `Deleting ${trial.cluster.name}. A second Ctrl-C leaves it behind.`);
  const cleanUp = await findingOf('clean-up', () => trial.cleanUp(giveUp).then(() => 'the cluster is absent'));
  report(cleanUp.ok ? cleanUp : { ...cleanUp, text: `${cleanUp.text} Delete ${cluster()} at the core yourself.` });
}

/** Only the user knows which versions a core offers, so `upgrade` is left out unless one is given. */
function scopeOf([name, config]: NamedCore, options: CheckOptions): Scope {
  const { clusterVersion, upgradeTo, groupParameters, failingParameters } = options;
  const features = featuresOf(config);
  const lacks = (flag: string, feature: string): StartError =>
    new StartError(`${flag} tests the feature "${feature}", which the core "${name}" does not declare.`);
  if (groupParameters && !features.includes('groups')) throw lacks('--group-parameters', 'groups');
  if (!upgradeTo)
    return { features: features.filter((each) => each !== 'upgrade'), groupParameters, failingParameters };
  if (!features.includes('upgrade')) throw lacks('--upgrade-to', 'upgrade');
  if (!isVersion(upgradeTo)) throw new StartError('--upgrade-to must be a Kubernetes version, such as v1.35.0.');
  if (isVersion(clusterVersion) && !isLater(upgradeTo, clusterVersion)) {
    throw new StartError(`--upgrade-to must be later than --cluster-version ${clusterVersion}.`);
  }
  return { features, upgradeTo, groupParameters, failingParameters };
}

async function runChecks(checks: Check[], trial: Trial, interrupt: AbortSignal): Promise<void> {
  for (const [index, check] of checks.entries()) {
    const finding = await findingOf(check.name, async () => (await check.run(trial)) ?? '');
    if (interrupt.aborted) return printLine('', `Interrupted after ${index} of ${checks.length} checks.`);
    if (!report(finding))
      return printLine(
        '',
        `Stopped at check ${index + 1} of ${checks.length}, because each check builds on the previous one.`,
      );
  }
}

/** The conformance test builds a real cluster, so this function never guesses between cores. */
function chosenCore({ cores }: Config, name: string | undefined): NamedCore {
  const real = Object.entries(cores).filter(([, { type }]) => type !== 'sandbox');
  const [chosen, another] = real.filter(([key, { type }]) => (name === undefined ? type === 'http' : key === name));
  if (chosen && !another) return chosen;
  if (real.length === 0) throw new StartError('--conformance needs a --config that names your core, with type: http.');
  throw new StartError(`Choose the core to test with --core: ${real.map(([key]) => key).join(', ')}.`);
}

/**
 * The first signal aborts the checks, and a later signal aborts the clean-up. Under npm, one Ctrl-C arrives twice, so
 * signals within a second of the first count as the first.
 */
function interrupts(): { interrupt: AbortSignal; giveUp: AbortSignal } {
  const [interrupt, giveUp] = [new AbortController(), new AbortController()];
  let first = Infinity;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => {
      first = Math.min(first, Date.now());
      process.exitCode = EXIT_INTERRUPTED;
      (Date.now() - first < SECOND ? interrupt : giveUp).abort(new Error('Interrupted.'));
    });
  }
  return { interrupt: interrupt.signal, giveUp: giveUp.signal };
}
