// Loads the address of the management cluster and the credentials for it.
import type { OutgoingHttpHeaders } from 'node:http';
import type { Agent, RequestOptions } from 'node:https';
import type { Cluster, User } from '@kubernetes/client-node';
import { proxyFor } from '../../network/proxy.js';
import type { ExecPlugin, PluginCredential } from './exec-plugin.js';
import { type ClusterEntry, codeOf, type Context, readContext, type UserEntry } from './kubeconfig.js';

const IDLE_CONNECTION_TIMEOUT_MS = 30_000;

export interface Source {
  /** An absolute path. If this is not set, the pod's service account is used. */
  kubeconfig?: string;
  context?: string;
}

export interface Credentials {
  server: string;
  /** Holds secrets. */
  options: RequestOptions;
  fromPlugin?: PluginCredential;
}

/** Reads every file again. @kubernetes/client-node sets up TLS, the proxy and an `auth-provider`. */
export async function loadCredentials(source: Source, plugin: ExecPlugin, signal: AbortSignal): Promise<Credentials> {
  const { kubeconfig } = source;
  // The package takes about a second to import, and most processes never need it.
  const config = new (await import('@kubernetes/client-node')).KubeConfig();
  const context = kubeconfig ? await readContext(kubeconfig, source.context) : undefined;
  const fromPlugin = context && (await askPlugin(context, plugin, signal));
  if (context) config.loadFromClusterAndUser(clusterOf(context.cluster), userOf(context.user, fromPlugin));
  else if (process.env.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
  else throw new Error('Dogwatch does not run in a pod, so this core needs the path of a file in `kubeconfig`.');
  const cluster = config.getCurrentCluster();
  if (cluster) Object.assign(cluster, { proxyUrl: proxyUrlOf(cluster) });

  try {
    const compression = context?.cluster['disable-compression'] ? {} : { 'accept-encoding': 'gzip' };
    const headers = { ...compression, ...impersonationHeaders(context?.user ?? {}) };
    const options: RequestOptions = { timeout: IDLE_CONNECTION_TIMEOUT_MS, headers };
    await config.applyToHTTPSOptions(options);
    Object.assign(options.agent as Agent, { keepAlive: true });
    return { server: cluster?.server ?? '', options, fromPlugin };
  } catch (error) {
    // The package's errors may quote a token or a proxy's password, so they are not kept as the cause.
    const hint = 'Check its certificates, its proxy-url and its auth-provider.';
    throw new Error(`The credentials of ${kubeconfig ?? 'the pod'} cannot be loaded${codeOf(error)}. ${hint}`);
  }
}

/** As in kubectl, a user who has other credentials does not need the plugin. */
async function askPlugin(
  { cluster, user }: Context,
  plugin: ExecPlugin,
  signal: AbortSignal,
): Promise<PluginCredential | undefined> {
  if (!user.exec || user.token || user.username) return undefined;
  return plugin.credential(user.exec, cluster, signal).catch((error: unknown) => {
    // The certificate may be only for a proxy in front of the server, so the plugin is still tried.
    if (user['client-certificate-data']) return undefined;
    throw error;
  });
}

function clusterOf(entry: ClusterEntry): Cluster {
  return {
    name: 'cluster',
    server: entry.server,
    caData: entry['certificate-authority-data'],
    tlsServerName: entry['tls-server-name'],
    // The package takes a plain http:// server only with this setting.
    skipTLSVerify: entry['insecure-skip-tls-verify'] === true || entry.server.startsWith('http:'),
    proxyUrl: entry['proxy-url'],
  };
}

/** As in kubectl, the kubeconfig's proxy comes before the environment's. */
function proxyUrlOf({ server, proxyUrl }: Cluster): string | undefined {
  const target = URL.parse(server);
  const url = proxyUrl || (target && proxyFor(target, ['http', 'https', 'socks5', 'socks5h'])?.href);
  // kubectl lets a SOCKS proxy resolve the server's name, and the package does that only for socks5h.
  return url?.replace(/^socks5:/, 'socks5h:');
}

function userOf(entry: UserEntry, fromPlugin?: PluginCredential): User {
  const base64 = (pem?: string | null): string | undefined => (pem ? Buffer.from(pem).toString('base64') : undefined);
  return {
    name: 'user',
    token: entry.token || fromPlugin?.token || undefined,
    username: entry.username,
    password: entry.password ?? '',
    certData: base64(fromPlugin?.clientCertificateData) ?? entry['client-certificate-data'],
    keyData: base64(fromPlugin?.clientKeyData) ?? entry['client-key-data'],
    authProvider: entry['auth-provider'],
  };
}

function impersonationHeaders(user: UserEntry): OutgoingHttpHeaders {
  if (!user.as) return {};
  const extra = Object.entries(user['as-user-extra'] ?? {});
  const headers: [string, string[]][] = [
    ['impersonate-user', [user.as]],
    ['impersonate-uid', user['as-uid'] ? [user['as-uid']] : []],
    ['impersonate-group', user['as-groups'] ?? []],
    ...extra.map(([key, values]): [string, string[]] => [`impersonate-extra-${encodeURIComponent(key)}`, values]),
  ];
  // The server reads a header as UTF-8, and Node writes one byte for each character.
  const asBytes = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(headers.map(([name, values]) => [name, values.map(asBytes)]));
}
