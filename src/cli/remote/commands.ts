// The commands that are clients of the API.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { LIMITS } from '../../rule/limits.js';
import { CLUSTER_STATUSES } from '../../rule/status.js';
import { parseParameters, parseText } from '../options.js';
import { type CreateFlags, DEFAULT_URL, EXIT_CODES, type NewGroup } from './flags.js';
import type { ActionName } from './run.js';

const WAIT = `wait for the outcome. Exit codes: ${Object.entries(EXIT_CODES)
  .map(([outcome, code]) => `${code} ${outcome}`)
  .join(', ')}`;
const KEY = ['--idempotency-key <key>', 'a second run with the same key returns the same operation'] as const;
const YES = ['-y, --yes', 'do not ask for confirmation on a terminal'] as const;
const GROUP = ['--group <name>', 'the group whose scale is meant, when several are unfinished', parseText] as const;

export function addRemoteCommands(program: Command): void {
  function add(usage: string, description: string, action: ActionName): Command {
    return program
      .command(usage)
      .description(description)
      .option('--url <url>', `the API (default: DOGWATCH_URL, or ${DEFAULT_URL}). The token is DOGWATCH_TOKEN`)
      .option('--tenant <name>', 'the tenant, for staff or with no tokens (default: DOGWATCH_TENANT)', parseText)
      .option('--json', 'print JSON, for scripts')
      .action(async (...args: unknown[]) => (await import('./run.js')).run(action, args.at(-1) as Command));
  }

  add('create <name>', 'provision a cluster', 'create')
    .option('--workers <n>', 'how many worker nodes, in one group named "default"', parseSize)
    .option('--min <n>', 'the smallest size that a scale may ask for', parseSize)
    .option('--max <n>', 'the largest size that a scale may ask for', parseSize)
    .addOption(
      new Option('--group <name=n>', 'a named group, such as web=3 or gpu=1,min=1,max=8,autoscaled. It may be repeated')
        .argParser(parseGroup)
        .conflicts(['workers', 'min', 'max']),
    )
    .option('--core <name>', 'which core does the work (default: the first configured)', parseText)
    .option('--cluster-version <version>', 'the Kubernetes version', parseText)
    .option('--parameters <json>', 'parameters for the core', parseParameters)
    .option('--set <path=text>', 'one parameter, such as sandbox.provision=hang. It may be repeated', parseSetting)
    .option(...KEY)
    .option('--wait', WAIT);
  add('scale <name>', 'scale a group of worker nodes to an absolute size', 'scale')
    .requiredOption('--workers <n>', 'how many worker nodes there should be', parseSize)
    .option('--group <name>', 'the group to scale; required when the cluster has several', parseText)
    .option('--expected-workers <n>', 'scale only if this is the size of the group at the core now', parseSize)
    .option('--supersede', 'replace a scale whose clock is still running, or a provision in failed or error')
    .option(...KEY)
    .option('--wait', WAIT);
  add('list', 'list the clusters', 'list')
    .addOption(new Option('--status <status>', 'only clusters in this status').choices(CLUSTER_STATUSES))
    .option('--prefix <text>', 'only clusters whose names begin with this');
  add('status <name>', 'show a cluster, and its unfinished operations or else its latest', 'status').option(
    '--wait',
    WAIT,
  );
  add('refresh <name>', 'read a cluster from its core now, and show it', 'refresh');
  add('retry <name>', 'resync or restart an operation that is in failed or error', 'retry')
    .option(...GROUP)
    .option('--wait', WAIT);
  add('cancel <name>', 'stop an unfinished operation. Nothing is rolled back', 'cancel')
    .option(...GROUP)
    .option('--wait', 'wait until the attempt has stopped');
  add('delete <name>', 'delete a cluster, superseding any unfinished operation', 'remove')
    .option(...YES)
    .option(...KEY)
    .option('--wait', WAIT);
  add('adopt <name>', 'supervise a cluster that exists at a core already. Nothing is started', 'adopt')
    .requiredOption('--external-id <id>', 'the id by which the core knows the cluster', parseText)
    .option('--core <name>', 'which core has the cluster (default: the first configured)', parseText);
  add('forget <name>', "drop a cluster's record. Nothing is deleted at the core", 'forget').option(...YES);
  add('kubeconfig <name>', "print a cluster's kubeconfig", 'kubeconfig');
  add('deadlines', 'print the phases and deadlines of a scale', 'deadlines')
    .option('--add <n>', 'how many worker nodes the scale adds', parseSize, 0)
    .option('--core <name>', 'the core whose timeouts apply (default: the first configured)', parseText);
}

function parseSize(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= LIMITS.workers) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from 0 to ${LIMITS.workers}.`);
}

function parseGroup(text: string, earlier: NewGroup[] = []): NewGroup[] {
  const [first = '', ...settings] = text.split(',');
  const [, name, workers] = /^([^=]+)=(.*)$/.exec(first) ?? [];
  if (name === undefined || workers === undefined) throw new InvalidArgumentError('It must look like web=3.');
  const group: NewGroup = { name, workers: parseSize(workers) };
  for (const setting of settings) {
    const [, bound, size = ''] = /^(min|max)=(.*)$/.exec(setting) ?? [];
    if (bound === 'min' || bound === 'max') group[bound] = parseSize(size);
    else if (setting === 'autoscaled') group.autoscaled = true;
    else throw new InvalidArgumentError('Only min=N, max=N and autoscaled may follow the size.');
  }
  return [...earlier, group];
}

function parseSetting(text: string, earlier: CreateFlags['set'] = []): CreateFlags['set'] {
  const [, path, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (path === undefined || value === undefined) throw new InvalidArgumentError('It must look like path=text.');
  return [...earlier, [path, value]];
}
