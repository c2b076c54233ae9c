// Reads the cluster and the user of one context from a kubeconfig file, by kubectl's rules.
import { dirname, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { MIB, readLimited, TooLarge } from '../../config/fields/files.js';
import { readYaml } from '../../config/fields/yaml.js';

/** Room for hundreds of clusters with their certificates. */
const MAX_KUBECONFIG_BYTES = 4 * MIB;
/** For each certificate, key and token that it names. */
const MAX_FILE_BYTES = MIB;

export interface ClusterEntry {
  server: string;
  'certificate-authority-data'?: string;
  'certificate-authority'?: string;
  'insecure-skip-tls-verify'?: boolean;
  'tls-server-name'?: string;
  'proxy-url'?: string;
  'disable-compression'?: boolean;
  extensions?: { name: string; extension: unknown }[] | null;
}

export interface ExecEntry {
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  apiVersion?: string;
  provideClusterInfo?: boolean;
  installHint?: string;
}

export interface UserEntry {
  token?: string;
  tokenFile?: string;
  /** The spelling of @kubernetes/client-node, whose path is relative to the working directory. */
  'token-file'?: string;
  username?: string;
  password?: string;
  'client-certificate-data'?: string;
  'client-certificate'?: string;
  'client-key-data'?: string;
  'client-key'?: string;
  'auth-provider'?: object;
  exec?: ExecEntry;
  as?: string;
  'as-uid'?: string;
  'as-groups'?: string[] | null;
  'as-user-extra'?: Record<string, string[]> | null;
}

/** The files that the entries name have been read into the fields for their content. */
export interface Context {
  cluster: ClusterEntry;
  user: UserEntry;
}

interface KubeconfigFile {
  'current-context'?: string;
  contexts?: { name: string; context?: { cluster?: string; user?: string } }[];
  clusters?: { name: string; cluster?: ClusterEntry }[];
  users?: { name: string; user?: UserEntry }[];
}

/** Only the chosen context must be complete. Without `name`, that is the file's current context. */
export async function readContext(path: string, name?: string): Promise<Context> {
  let context: Context | undefined;
  try {
    const file = (await readYaml(path, MAX_KUBECONFIG_BYTES, { duplicateKeys: true })) as KubeconfigFile;
    name ??= file['current-context'];
    const names = file.contexts?.find((entry) => entry.name === name)?.context;
    const cluster = file.clusters?.find((entry) => entry.name === names?.cluster)?.cluster;
    const user = file.users?.find((entry) => entry.name === names?.user)?.user;
    if (cluster?.server) context = await resolveContext({ cluster, user: user ?? {} }, dirname(path));
  } catch (error) {
    throw unreadable(path, error);
  }
  if (!context) throw new Error(`${path} has no context "${name ?? ''}" with a server. Set \`context\`.`);
  return context;
}

/** A parser's error quotes the file, so it is not kept as the cause. */
function unreadable(path: string, error: unknown): Error {
  return error instanceof TooLarge ? error : new Error(`${path} cannot be read as a kubeconfig${codeOf(error)}.`);
}

async function resolveContext({ cluster, user }: Context, folder: string): Promise<Context> {
  const server = serverUrl(cluster.server);
  if (server.startsWith('http:')) {
    // Like kubectl, Dogwatch sends no credentials without TLS. Impersonation holds no secret.
    const impersonation = Object.entries(user).filter(([key]) => /^as(-|$)/.test(key));
    return { cluster: { ...cluster, server }, user: Object.fromEntries(impersonation) };
  }
  const content = async (file?: string, data?: string): Promise<string | undefined> =>
    file ? (await readLimited(resolve(folder, file), MAX_FILE_BYTES)).toString('base64') : data;
  const { exec } = user;
  return {
    cluster: {
      ...cluster,
      server,
      'certificate-authority-data': await content(
        cluster['certificate-authority'],
        cluster['certificate-authority-data'],
      ),
    },
    user: {
      ...user,
      'client-certificate-data': await content(user['client-certificate'], user['client-certificate-data']),
      'client-key-data': await content(user['client-key'], user['client-key-data']),
      token: await readToken(user, folder),
      exec: exec?.command.includes('/') ? { ...exec, command: resolve(folder, exec.command) } : exec,
    },
  };
}

/** kubectl calls a server that has no scheme without TLS, whatever else the entry says. */
function serverUrl(text: string): string {
  const server = text.replace(/\/*([?#].*)?$/, '');
  return server.includes('://') ? server.replace(/^\w+/, (scheme) => scheme.toLowerCase()) : `http://${server}`;
}

/** The file has the newer token, and `token` stands in while the file cannot be read. */
async function readToken(user: UserEntry, folder: string): Promise<string | undefined> {
  const file = user.tokenFile ? resolve(folder, user.tokenFile) : !user.token && user['token-file'];
  if (!file) return user.token;
  try {
    return legacyHookDecode(await readLimited(file, MAX_FILE_BYTES)).trim();
  } catch (error) {
    if (user.token) return user.token;
    throw error;
  }
}

/** Only the error's code and path are safe to show. Its message may quote a file. */
export function codeOf(error: unknown): string {
  const { code, path } = error as NodeJS.ErrnoException;
  return code ? ` (${[code, path].filter(Boolean).join(': ')})` : '';
}
