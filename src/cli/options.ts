import { InvalidArgumentError, Option } from 'commander';
import { z } from 'zod';
import { duration } from '../config/fields/duration.js';
import { type Address, LOOPBACK } from '../process/ports.js';

interface CommonOptions {
  dataDir: string;
  config?: string;
  speed?: number;
}
export type WorkerOptions = CommonOptions & { metricsHost: string; metricsPort?: number };
export type ApiOptions = CommonOptions & Address & { allowAnonymous?: boolean; allowHost?: string[] };
export type DevOptions = CommonOptions & { port: number };
export type DiscoverOptions = CommonOptions & { core?: string; json?: boolean };
export type RecoverOptions = CommonOptions & { dryRun?: boolean; since?: number; json?: boolean };
export type SandboxOptions = Omit<CommonOptions, 'config'> & Address;
export interface CheckOptions extends CommonOptions {
  for?: 'api' | 'worker';
  conformance?: true;
  core?: string;
  clusterVersion?: string;
  parameters?: Record<string, unknown>;
  failingParameters?: Record<string, unknown>;
  groupParameters?: Record<string, unknown>;
  upgradeTo?: string;
  /** In milliseconds. */
  timeLimit?: number;
}

export function hostOption(): Option {
  return new Option('--host <address>', 'the address to listen on').default(LOOPBACK).argParser(parseText);
}

export function portOption(defaultPort: number): Option {
  return new Option('--port <port>', 'the port to listen on; 0 picks a free one')
    .default(defaultPort)
    .argParser(parsePort);
}

export function metricsHostOption(): Option {
  return new Option('--metrics-host <address>', 'the address to serve metrics on')
    .default(LOOPBACK)
    .argParser(parseText);
}

export function metricsPortOption(): Option {
  return new Option('--metrics-port <port>', 'serve /metrics, /healthz and /readyz on this port').argParser(parsePort);
}

export function dataDirOption(): Option {
  return new Option('--data-dir <folder>', 'where local state is kept').default('.dogwatch').argParser(parseText);
}

export function configOption(): Option {
  return new Option('--config <file>', 'a YAML config file').argParser(parseText);
}

export function speedOption(): Option {
  return new Option('--speed <factor>', 'divides every duration; at 60, a minute takes a second').argParser(parseSpeed);
}

export function checkForOption(): Option {
  return new Option('--for <process>', 'check only what this process needs (default: both)')
    .choices(['api', 'worker'])
    .conflicts('conformance');
}

export function conformanceOptions(): Option[] {
  return [
    new Option('--conformance', 'test one core against the core contract. This BUILDS AND DELETES REAL CLUSTERS'),
    new Option('--core <name>', "the core to test (default: the config's one http core)").argParser(parseText),
    new Option('--cluster-version <version>', "the test cluster's Kubernetes version").argParser(parseText),
    new Option('--parameters <json>', "the test cluster's parameters").argParser(parseParameters),
    new Option(
      '--failing-parameters <json>',
      'parameters with which a provision fails, to test how the core reports that',
    ).argParser(parseParameters),
    new Option('--group-parameters <json>', 'parameters for a group, to test the feature "groups" with').argParser(
      parseParameters,
    ),
    new Option('--upgrade-to <version>', 'a later Kubernetes version, to test the feature "upgrade" with').argParser(
      parseText,
    ),
    new Option(
      '--time-limit <duration>',
      "the timeout of each step (default: the core's total provision timeout)",
    ).argParser(parseDuration),
  ];
}

export function parseParameters(text: string): Record<string, unknown> {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(text));
  } catch {
    throw new InvalidArgumentError('It must be a JSON object, such as {"region": "north"}.');
  }
}

function parseDuration(text: string): number {
  const { data, error } = duration.safeParse(text);
  if (error) throw new InvalidArgumentError(`It ${error.issues[0]?.message}.`);
  return data;
}

export function parseTime(text: string): number {
  if (z.iso.datetime({ offset: true }).safeParse(text).success) return Date.parse(text);
  throw new InvalidArgumentError('It must be a time with its zone, such as 2027-01-04T09:00:00Z.');
}

/** An unset shell variable arrives as '', which would mean every interface, or the working folder. */
export function parseText(text: string): string {
  if (text === '') throw new InvalidArgumentError('It must not be empty.');
  return text;
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) {
    throw new InvalidArgumentError('It must be a whole number from 0 to 65535.');
  }
  return Number(text);
}

function parseSpeed(text: string): number {
  const speed = Number(text);
  if (!Number.isFinite(speed) || speed < 0.1) throw new InvalidArgumentError('It must be a number, 0.1 or more.');
  return speed;
}
