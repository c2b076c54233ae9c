// Kubernetes versions, as providers write them: "v1.35.0", "1.35", "v1.35.2-eks-4f2b" or "v1.35.0+k3s1". Semantic
// versioning does not fit them, because it puts a provider's suffix before the release, and ignores one after a "+".
import type { Facts } from './facts.js';

export const VERSION_PATTERN =
  /^v?(0|[1-9]\d{0,3})\.(0|[1-9]\d{0,3})(?:\.(0|[1-9]\d{0,3}))?([-+][0-9A-Za-z][0-9A-Za-z.+-]{0,80})?$/;
const PRERELEASE = /^-(?:alpha|beta|rc)/;

export function isVersion(text: string | null | undefined): text is string {
  return VERSION_PATTERN.test(text ?? '');
}

/** Two versions are the same as far as both go, so "1.35" is "v1.35.2-eks-4f2b". Text that is no version is no match. */
export function sameVersion(one: string | null | undefined, other: string | null | undefined): boolean {
  return compare(one, other) === 0;
}

/** False if either is no version. */
export function isLater(one: string | null | undefined, other: string | null | undefined): boolean {
  return compare(one, other) > 0;
}

/** Whether the core works towards another version than the cluster runs. */
export function isUpgrading({ version, desiredVersion }: Pick<Facts, 'version' | 'desiredVersion'>): boolean {
  return isVersion(version) && isVersion(desiredVersion) && !sameVersion(version, desiredVersion);
}

/** Whether any node is known to run the `desiredVersion`. A group that is all up to date may predate that version. */
export function hasBegunUpgrade({ controlPlane, groups }: Pick<Facts, 'controlPlane' | 'groups'>): boolean {
  const rolling = Object.values(groups).some(({ total, upToDate = 0 }) => upToDate > 0 && upToDate < total);
  return rolling || (controlPlane?.upToDate ?? 0) > 0;
}

function compare(one: string | null | undefined, other: string | null | undefined): number {
  const [a, b] = [VERSION_PATTERN.exec(one ?? ''), VERSION_PATTERN.exec(other ?? '')];
  if (!a || !b) return NaN;
  for (const part of [1, 2, 3]) {
    if (a[part] === undefined || b[part] === undefined) return 0;
    if (a[part] !== b[part]) return Number(a[part]) - Number(b[part]);
  }
  return compareSuffixes(a[4] ?? '', b[4] ?? '');
}

/** Only the numbers of two like suffixes have an order, as in "+k3s1" and "+k3s2". A commit's hash has none. */
function compareSuffixes(a: string, b: string): number {
  const early = Number(PRERELEASE.test(b)) - Number(PRERELEASE.test(a));
  if (early !== 0 || !a || !b || a === b) return early;
  if (PRERELEASE.test(a) || a.replace(/\d+/g, '0') === b.replace(/\d+/g, '0')) return padded(a) < padded(b) ? -1 : 1;
  return NaN;
}

function padded(suffix: string): string {
  return suffix.replace(/\d+/g, (digits) => digits.padStart(20, '0'));
}
