import { dump } from 'js-yaml';

/** The kubeconfig is valid but reaches nothing, because the domain "invalid" never resolves. */
export function simulatedKubeconfig(id: string): string {
  const name = `simulated-${id}`;
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server: 'https://simulated.invalid:6443' } }],
    users: [{ name, user: { token: 'simulated' } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
  return `# Simulated by the Dogwatch sandbox. There is no cluster behind this file.\n${dump(kubeconfig)}`;
}
