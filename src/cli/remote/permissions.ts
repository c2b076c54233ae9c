import type { Dogwatch, Permission, Session } from '../../client/index.js';
import { HOLDERS } from '../../config/roles.js';
import { StartError } from '../../process/start-error.js';

export const STAFF_ONLY = 'This command is only for staff, and DOGWATCH_TOKEN belongs to one tenant.';

/** For a command that would otherwise ask a question, or send many requests, before the API refuses it. */
export async function requirePermission(api: Dogwatch, permission: Permission): Promise<void> {
  // The API of 0.1 names no permissions.
  const { permissions, role }: Partial<Session> & Pick<Session, 'role'> = await api.session();
  if (permissions?.includes(permission) ?? true) return;
  const { roles } = HOLDERS[permission];
  if (roles.includes(role)) throw new StartError(STAFF_ONLY);
  throw new StartError(`This command needs the role ${roles.join(' or ')}, but the token's role is ${role}.`);
}
