// Who may do what. A route names one permission, and these tables say who has it.

/** From the weakest to the strongest. */
export const ROLES = ['viewer', 'autoscaler', 'support', 'operator'] as const;
export type Role = (typeof ROLES)[number];

export const PERMISSIONS = [
  'read',
  'autoscale',
  'refresh',
  'retry',
  'cancel',
  /** Create, scale, change groups, upgrade and delete. */
  'order',
  'kubeconfig',
  /** See what belongs to the provider: logs, links, the cores' addresses, the report and the state of the sync. */
  'inspect',
  /** Adopt and forget. */
  'adopt',
] as const;
export type Permission = (typeof PERMISSIONS)[number];

export const HOLDERS: Record<Permission, { roles: readonly Role[]; staffOnly?: true }> = {
  read: { roles: ROLES },
  autoscale: { roles: ['autoscaler', 'operator'] },
  refresh: { roles: ['support', 'operator'] },
  retry: { roles: ['support', 'operator'] },
  cancel: { roles: ['support', 'operator'] },
  order: { roles: ['operator'] },
  kubeconfig: { roles: ['operator'] },
  inspect: { roles: ROLES, staffOnly: true },
  adopt: { roles: ['operator'], staffOnly: true },
};

export function permissionsOf(role: Role, staff: boolean): Permission[] {
  return PERMISSIONS.filter((permission) => {
    const { roles, staffOnly } = HOLDERS[permission];
    return roles.includes(role) && (staff || !staffOnly);
  });
}
