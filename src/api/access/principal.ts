import { HOLDERS, type Permission, permissionsOf, type Role } from '../../config/roles.js';
import { ALL_TENANTS } from '../../rule/limits.js';
import { ApiError } from '../problem.js';

/** Who sent a request, and what they may do. Every way to sign in gives one, or refuses the request. */
export interface Principal {
  /** What events show as `by`. There is none where no sign-in is configured. */
  name?: string;
  /** The `sub` of a JWT, which stays the same when its owner changes their name. */
  subject?: string;
  /** The caller's own tenant, which is `ALL_TENANTS` for a staff token. */
  tenant: string;
  role: Role;
  /** The caller may name any tenant. */
  staff: boolean;
  permissions: readonly Permission[];
  requestsPerMinute: number;
}

/** Resolves with nothing if the bearer token is not of its kind. */
export type Authenticator = (bearer: string) => Promise<Principal | undefined>;

/** Every caller, where neither `tokens` nor `oidc` is set. */
export const ANONYMOUS: Principal = {
  tenant: 'default',
  role: 'operator',
  staff: true,
  permissions: permissionsOf('operator', true),
  requestsPerMinute: Infinity,
};

export function principalFrom(account: Omit<Principal, 'staff' | 'permissions'>): Principal {
  const { name, subject, tenant, role, requestsPerMinute } = account;
  const staff = tenant === ALL_TENANTS;
  return { name, subject, tenant, role, staff, permissions: permissionsOf(role, staff), requestsPerMinute };
}

export function may(principal: Principal | undefined, permission: Permission): boolean {
  return principal?.permissions.includes(permission) ?? false;
}

export function requirePermission(principal: Principal, permission: Permission, action = 'This request'): void {
  if (may(principal, permission)) return;
  const { roles } = HOLDERS[permission];
  throw new ApiError(
    'forbidden',
    roles.includes(principal.role)
      ? `${action} needs a staff token, whose tenant is "${ALL_TENANTS}".`
      : `${action} needs the role ${roles.join(' or ')}, but the token's role is ${principal.role}.`,
  );
}
