import { type Config, loadConfig } from '../../config/config.js';
import { ConfigError } from '../../config/fields/config-error.js';
import { StartError } from '../../process/start-error.js';
import { checkConformance } from '../check/conformance.js';
import { checkCore } from '../check/cores.js';
import { checkOidc } from '../check/oidc.js';
import { report } from '../check/report.js';
import { type CheckOptions, conformanceOptions } from '../options.js';
import { checkSecrets, type ProcessName } from '../secrets.js';

const HINTS: Record<ProcessName, string> = {
  api: `. Only the API reads this, so in a Temporal worker's environment add "--for worker".`,
  worker: `. Only a Temporal worker reads this, so in the API's environment add "--for api".`,
};

export async function check(options: CheckOptions): Promise<void> {
  const { conformance } = options;
  const given = conformanceOptions().filter((option) => Object.hasOwn(options, option.attributeName()));
  if (!conformance && given.length > 0) {
    throw new StartError(`These flags need --conformance: ${given.map(({ long }) => long).join(', ')}.`);
  }
  const processes: ProcessName[] = options.for ? [options.for] : ['api', 'worker'];
  const config = await checkConfig(options, conformance ? [] : processes);
  if (conformance) return config && checkConformance(config, options);
  await checkServices(config, processes, options.dataDir);
}

async function checkServices(config: Config | undefined, processes: ProcessName[], dataDir: string): Promise<void> {
  const { checkTemporal } = await import('../check/temporal.js');
  const cores = config ? Object.entries(config.cores).map((entry) => checkCore(config, entry, { dataDir })) : [];
  const issuer = processes.includes('api') && config?.oidc;
  const oidc = issuer ? checkOidc(issuer, process.env.DOGWATCH_TOKEN?.trim()) : [];
  for (const finding of await checkTemporal({ asWorker: processes.includes('worker') })) report(finding);
  for (const finding of await oidc) report(finding);
  for (const finding of cores) report(await finding);
}

/** Returns nothing if the file is invalid. A missing secret is reported, and does not keep the cores from being checked. */
async function checkConfig(options: CheckOptions, processes: ProcessName[]): Promise<Config | undefined> {
  const { config: path, speed } = options;
  const config = await loadConfig(path, { speed }).catch(reportProblems);
  if (!config) return undefined;
  const valid = path ? `${path} is valid` : 'no --config, so the defaults apply';
  report({ ok: true, warn: Boolean(config.warning), subject: 'config', text: config.warning ?? valid });
  for (const name of processes) {
    try {
      checkSecrets(config, [name]);
    } catch (error) {
      reportProblems(error, options.for ? '' : HINTS[name]);
    }
  }
  if (processes.includes('worker') && !config.consoleUrl && config.webhooks.some(({ format }) => format === 'slack')) {
    const text = 'Slack messages have no link to the console, except under "dogwatch dev". Set "consoleUrl"';
    report({ ok: true, warn: true, subject: 'config', text });
  }
  return config;
}

function reportProblems(error: unknown, hint = ''): undefined {
  if (!(error instanceof ConfigError)) throw error;
  for (const line of error.message.split('\n')) report({ ok: false, subject: 'config', text: line + hint });
}
