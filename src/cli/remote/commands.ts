// The commands that are clients of the API.
import { type Command, Option } from 'commander';
import { duration, durationOrZero } from '../../config/fields/duration.js';
import { KINDS } from '../../rule/kinds.js';
import { HEALTHS } from '../../rule/observed.js';
import { CLUSTER_STATUSES } from '../../rule/status.js';
import { parseParameters, parseText } from '../options.js';
import { BULK_EXIT_CODES, DEFAULT_URL, EXIT_CODES, RETRY_STATUSES } from './flags.js';
import {
  parseChoices,
  parseGroup,
  parseGroupParameters,
  parseOrdinal,
  parseSetting,
  parseSize,
  parseSpan,
  parseTime,
} from './parsers.js';
import type { ActionName } from './run.js';

const WAIT = `wait for the outcome. ${describeCodes(EXIT_CODES)}`;
const KEY = ['--idempotency-key <key>', 'a second run with the same key returns the same operation'] as const;
const YES = ['-y, --yes', 'do not ask for confirmation on a terminal'] as const;
const GROUP = ['--group <name>', 'the group whose scale is meant, when several are unfinished', parseText] as const;
const SUPERSEDE = ['--supersede', 'replace a scale whose clock is still running'] as const;
const SET = '--param, --set <path=text>';

/** Declares a command with the flags that all of them share. */
export function addRemoteCommand(parent: Command, usage: string, description: string, action: ActionName): Command {
  return parent
    .command(usage)
    .description(description)
    .option('--url <url>', `the API (default: DOGWATCH_URL, or ${DEFAULT_URL}). The token is DOGWATCH_TOKEN`)
    .option('--tenant <name>', 'the tenant, for staff or with no sign-in (default: DOGWATCH_TENANT)', parseText)
    .option('--actor <name>', 'the person for whom you act, which events show (default: DOGWATCH_ACTOR)', parseText)
    .option('--json', 'print JSON, for scripts')
    .action(async (...args: unknown[]) => (await import('./run.js')).run(action, args.at(-1) as Command));
}

export function addRemoteCommands(program: Command): void {
  const add = (usage: string, description: string, action: ActionName, parent = program): Command =>
    addRemoteCommand(parent, usage, description, action);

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
    .option(SET, 'one parameter, such as sandbox.provision=hang. It may be repeated', parseSetting)
    .option('--group-parameters <name=json>', "one group's own parameters. It may be repeated", parseGroupParameters)
    .option(...KEY)
    .option('--wait', WAIT);
  add('scale <name>', 'scale a group of worker nodes to an absolute size', 'scale')
    .requiredOption('--workers <n>', 'how many worker nodes there should be', parseSize)
    .option('--group <name>', 'the group to scale; required when the cluster has several', parseText)
    .option('--expected-workers <n>', 'scale only if this is the size of the group at the core now', parseSize)
    .option('--supersede', 'replace a scale whose clock is still running, or a provision in failed or error')
    .option(...KEY)
    .option('--wait', WAIT);
  const group = program.command('group').description('add, change or remove a group of worker nodes');
  add('set <cluster> <group>', 'add a group, or change it and keep what is left out', 'setGroup', group)
    .option('--workers <n>', 'how many worker nodes there should be; required for a new group', parseSize)
    .option('--min <n>', 'the smallest size that a scale may ask for', parseSize)
    .option('--max <n>', 'the largest size that a scale may ask for', parseSize)
    .option('--autoscaled', "hand the group's size to the autoscaler at its core")
    .option('--no-autoscaled', "take the group's size back from the autoscaler")
    .option('--parameters <json>', "parameters for the core, in place of all of the group's own", parseParameters)
    .option(SET, 'one parameter, on top of the others. It may be repeated', parseSetting)
    .option(...SUPERSEDE)
    .option(...KEY)
    .option('--wait', WAIT);
  add('remove <cluster> <group>', 'remove a group with all of its nodes', 'removeGroup', group)
    .option(...YES)
    .option(...SUPERSEDE)
    .option(...KEY)
    .option('--wait', WAIT);
  add('upgrade <name> <version>', 'upgrade Kubernetes to a version, such as v1.35.0', 'upgrade')
    .option(...YES)
    .option(...KEY)
    .option('--wait', WAIT);
  const list = add('list', 'list the clusters', 'list')
    .option(
      '--status <statuses>',
      `only these, with commas: ${CLUSTER_STATUSES.join(', ')}`,
      parseChoices(CLUSTER_STATUSES),
    )
    .option('--prefix <text>', 'only clusters whose names begin with this')
    .option('--core <name>', 'only clusters on this core', parseText)
    .addOption(new Option('--health <health>', 'only clusters with this health').choices(HEALTHS))
    .option('--wide', 'show every column, even if the terminal is too narrow');
  refuseRepeats(list, ['core', 'health']);
  add('status <name>', 'show a cluster, and its unfinished operations or else its latest', 'status').option(
    '--wait',
    WAIT,
  );
  add('refresh <name>', 'read a cluster from its core now, and show it', 'refresh');
  add('logs <name>', "print the core's log of a cluster's unfinished operation, or else its latest", 'logs')
    .option(...GROUP)
    .option('--attempt <n>', 'which attempt (default: the last)', parseOrdinal)
    .addOption(new Option('-f, --follow', 'keep printing what is new, until the operation ends').conflicts('json'));
  addBulkOptions(
    add('retry [name]', 'resync or restart an operation that is in failed or error, or all of them', 'retry')
      .option(...GROUP)
      .option('--wait', WAIT),
  );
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
  add('deadlines', 'print the phases and deadlines of an operation', 'deadlines')
    .addOption(new Option('--kind <kind>', 'the kind of operation').choices(KINDS).default('scale'))
    .option('--add <n>', 'how many worker nodes a scale adds, or an upgrade replaces', parseSize, 0)
    .option('--group <name>', 'the group of a scale, which may have timeouts of its own', parseText)
    .option('--core <name>', 'the core whose timeouts apply (default: the first configured)', parseText);
}

function addBulkOptions(retry: Command): void {
  const shared = [...retry.options];
  refuseRepeats(retry, ['tenant', 'core', 'kind', 'cluster'], () => 'all' in retry.opts());
  const all = `retry every operation in failed or error that matches. ${describeCodes(BULK_EXIT_CODES)}`;
  retry
    .optionsGroup('Retrying many operations:')
    .addOption(new Option('--all', all).conflicts(['group', 'wait']))
    .option('--status <statuses>', 'only failed, or only error', parseChoices(RETRY_STATUSES))
    .addOption(new Option('--kind <kind>', 'only this kind of operation').choices(KINDS))
    .option('--core <name>', 'only on this core', parseText)
    .option('--cluster <name>', 'only on clusters of this name', parseText)
    .option('--since <time>', 'only if submitted since then, such as 2h, 2027-01-04 or 2027-01-04T09:00:00Z', parseTime)
    .option('--until <time>', 'only if submitted before then', parseTime)
    .option('--dry-run', 'list the operations, and retry nothing')
    .option('--concurrency <n>', 'how many retries may be under way at once (default: 4)', parseOrdinal)
    .option('--interval <duration>', 'the least time between two retries (default: 500ms)', parseSpan(durationOrZero))
    .option('--timeout <duration>', "how long to wait for one retry's outcome (default: 2m)", parseSpan(duration))
    .option(...YES)
    .hook('preAction', () => {
      const flags = retry.opts<{ all?: boolean }>();
      const named = retry.args.length > 0;
      if (flags.all && named) retry.error('error: --all takes no name. To retry all of one cluster, pass --cluster.');
      if (flags.all) return;
      // Otherwise `retry NAME --dry-run` would retry.
      const stray = retry.options.filter((option) => !shared.includes(option) && option.attributeName() in flags);
      if (stray.length > 0) retry.error(`error: These flags need --all: ${stray.map(({ long }) => long).join(', ')}.`);
      if (!named) retry.error('error: Name a cluster, or pass --all.');
    });
}

/** Commander keeps the last value of a repeated flag, and a filter would then leave out what the user has asked for. */
function refuseRepeats(command: Command, names: string[], applies = (): boolean => true): void {
  const given: string[] = [];
  for (const name of names) command.on(`option:${name}`, () => given.push(name));
  command.hook('preAction', () => {
    const repeated = given.find((name, index) => given.indexOf(name) < index);
    if (repeated && applies()) command.error(`error: --${repeated} takes one value. Run the command once for each.`);
  });
}

function describeCodes(codes: Record<string, number>): string {
  const pairs = Object.entries(codes).map(([outcome, code]) => `${code} ${outcome}`);
  return `Exit codes: ${pairs.join(', ')}`;
}
