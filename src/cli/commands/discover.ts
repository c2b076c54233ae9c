import { type Config, loadConfig } from '../../config/config.js';
import { featuresOf, type NamedCore } from '../../cores/registry.js';
import { StartError } from '../../process/start-error.js';
import { listCores } from '../discover/list-cores.js';
import { printReport } from '../discover/print.js';
import { reportOn } from '../discover/report.js';
import type { DiscoverOptions } from '../options.js';
import { printJson, sanitize } from '../terminal.js';

export async function discover({ config: path, speed, core, dataDir, json }: DiscoverOptions): Promise<void> {
  const config = await loadConfig(path, { speed });
  if (config.warning) console.error(`warning: ${config.warning}`);
  const report = reportOn(await listCores(config, listingCores(config, core), dataDir), config, Date.now());
  if (json) printJson(report);
  else printReport(report, Date.now());
  for (const { name, error } of report.cores) {
    if (error === null) continue;
    console.error(`error: The core ${name} could not be listed: ${sanitize(error)}`);
    process.exitCode = 1;
  }
}

function listingCores(config: Config, wanted?: string): NamedCore[] {
  const chosen = Object.entries(config.cores).filter(([name]) => name === (wanted ?? name));
  if (chosen.length === 0) throw new StartError(`--core: must be one of ${Object.keys(config.cores).join(', ')}.`);
  const able = chosen.filter(([, core]) => featuresOf(core).includes('list'));
  const complaints = chosen
    .filter((core) => !able.includes(core))
    .map(([name]) => `The core ${name} cannot list its clusters, because "list" is not among its features.`);
  if (able.length === 0) throw new StartError(complaints.join('\n'));
  for (const complaint of complaints) console.error(complaint);
  return able;
}
