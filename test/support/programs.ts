// Finds the programs that the tests of real cores run. A missing program is installed, or else the test fails. A test
// is never skipped.
import { delimiter, dirname } from 'node:path';
import { findProgram as find, fromCondaForge, type Search } from '../../src/cli/dev/programs.js';

const PACKAGES = {
  etcd: 'etcd',
  'kube-apiserver': 'kubernetes-server',
  'kube-controller-manager': 'kubernetes-server',
  helm: 'kubernetes-helm',
  kubectl: 'kubernetes-client',
  tofu: 'opentofu',
};

export type ProgramName = keyof typeof PACKAGES;

/** The program's path. */
export function findProgram(name: ProgramName, search: Search = { notify: console.error }): Promise<string> {
  const advice = `These tests need "${name}" on PATH. It is in conda-forge's package ${PACKAGES[name]}.`;
  return find({ name, title: name, installers: [fromCondaForge(PACKAGES[name], name)], advice }, search);
}

/** A value for PATH on which a child process finds these programs by name. */
export async function pathWith(...names: ProgramName[]): Promise<string> {
  const folders = new Set(process.env.PATH?.split(delimiter));
  for (const name of names) folders.add(dirname(await findProgram(name)));
  return [...folders].join(delimiter);
}
