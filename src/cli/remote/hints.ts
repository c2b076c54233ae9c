// Tells the user what to type next.
import type { Dogwatch, Operation } from '../../client/index.js';
import { groupOf, isRestoredOrder } from '../../rule/operation.js';
import { sanitize } from '../terminal.js';
import type { Flags } from './flags.js';

/** Repeats the tenant, because another tenant may have a cluster of the same name. */
export function commandFor(command: string, name: string, { tenant }: Flags): string {
  return `dogwatch ${command} ${name}${tenant ? ` --tenant ${tenant}` : ''}`;
}

/** An adopted cluster's group may have any name, which must stay one word when it is pasted into a shell. */
export function groupFlag(group: string): string {
  return `--group ${/^[\w.-]+$/.test(group) ? group : `'${sanitize(group).replaceAll("'", "'\\''")}'`}`;
}

export function retryHint(operation: Operation, flags: Flags): string {
  const group = groupOf(operation);
  // A scale that only follows the core may stand beside an upgrade, which a retry without --group would take.
  const which = group === undefined || (group === 'default' && !operation.readOnly) ? '' : ` ${groupFlag(group)}`;
  if (isRestoredOrder(operation)) {
    const again =
      operation.kind === 'provision'
        ? `${commandFor('scale', operation.cluster, flags)} --workers N --supersede`
        : 'send it again';
    return `Retry only resyncs an order that was restored from a backup. To have it carried out: ${again}`;
  }
  return `Retry observes the real cluster first: ${commandFor('retry', operation.cluster, flags)}${which} --wait`;
}

/**
 * Says which other tenants have a cluster of this name, or nothing. No command picks one by itself, or a script that
 * names a deleted cluster would get another tenant's.
 */
export async function tenantHint(api: Dogwatch, name: string, { tenant }: Flags): Promise<string> {
  const owners = new Set<string>();
  try {
    const { staff, tenant: own } = await api.session();
    if (!staff) return '';
    for await (const each of api.forTenant(undefined).allClusters({ prefix: name }))
      if (each.name === name) owners.add(each.tenant);
    if (owners.has(tenant ?? own)) return '';
  } catch {
    // The command's own error says more than this one would.
    return '';
  }
  const flags = [...owners].sort().map((tenant) => `--tenant ${tenant}`);
  return flags.length > 0 ? `To reach ${name}, ${tenant ? 'use' : 'add'} ${flags.join(' or ')}.` : '';
}

/** The API's advice to try again is left out where the command gives its own. */
export function withoutAdvice(message: string): string {
  return message.replace(/ Try again\.$/, '');
}
