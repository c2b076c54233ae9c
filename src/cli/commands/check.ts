import { type Config, loadConfig } from '../../config/config.js';
import { ConfigError } from '../../config/fields/config-error.js';
import { StartError } from '../../process/start-error.js';
import { checkConformance } from '../check/conformance.js';
import { checkCore } from '../check/cores.js';
import { checkOidc } from '../check/oidc.js';
import { report } from '../check/report.js';
import { type CheckOptions, conformanceOptions } from '../options.js';
import { checkSecrets } from '../secrets.js';

export async function check(options: CheckOptions): Promise<void> {
  const { conformance, dataDir } = options;
  const given = conformanceOptions().filter((option) => Object.hasOwn(options, option.attributeName()));
  if (!conformance && given.length > 0) {
    throw new StartError(`These flags need --conformance: ${given.map(({ long }) => long).join(', ')}.`);
  }
  const config = await checkConfig(options);
  if (conformance) return config && checkConformance(config, options);

  const { checkTemporal } = await import('../check/temporal.js');
  const cores = config ? Object.entries(config.cores).map((entry) => checkCore(config, entry, { dataDir })) : [];
  const oidc = config?.oidc ? checkOidc(config.oidc, process.env.DOGWATCH_TOKEN?.trim()) : [];
  for (const finding of await checkTemporal()) report(finding);
  for (const finding of await oidc) report(finding);
  for (const finding of cores) report(await finding);
}

async function checkConfig({ config: path, speed, conformance }: CheckOptions): Promise<Config | undefined> {
  try {
    const config = await loadConfig(path, { speed });
    if (!conformance) checkSecrets(config);
    const valid = path ? `${path} is valid` : 'no --config, so the defaults apply';
    report({ ok: true, warn: Boolean(config.warning), subject: 'config', text: config.warning ?? valid });
    if (!conformance && !config.consoleUrl && config.webhooks.some(({ format }) => format === 'slack')) {
      const text = 'Slack messages have no link to the console, except under "dogwatch dev". Set "consoleUrl"';
      report({ ok: true, warn: true, subject: 'config', text });
    }
    return config;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    for (const text of error.message.split('\n')) report({ ok: false, subject: 'config', text });
    return undefined;
  }
}
