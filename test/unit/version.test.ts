import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isLater, isVersion, sameVersion } from '../../src/rule/version.js';

const relation = (a, b) =>
  [isLater(b, a) && '<', sameVersion(a, b) && '=', isLater(a, b) && '>'].filter(Boolean).join();

test.for([
  ['v1.34.3', '<', 'v1.35.0'],
  ['v1.9.0', '<', 'v1.10.0'],
  ['1.35.9', '<', 'v1.35.10'],
  ['v1.35.0', '<', 'v2.0.0'],
  ['1.34', '<', 'v1.35.0'],
  ['v1.35.0-rc.1', '<', 'v1.35.0'],
  ['v1.35.0-beta.10', '<', 'v1.35.0-rc.2'],
  ['v1.35.0-rc.2', '<', 'v1.35.0-rc.10'],
  ['v1.35.0+k3s1', '<', 'v1.35.0+k3s2'],
  ['1.35.1-gke.999', '<', '1.35.1-gke.1000'],
  ['1.35.0', '=', 'v1.35.0'],
  ['1.35', '=', 'v1.35.2-eks-4f2b'],
  ['v1.35.2', '=', 'v1.35.2+rke2r1'],
  ['v1.35.2-eks-4f2b', '', 'v1.35.2-eks-c91e'],
  ['latest', '', 'latest'],
  [undefined, '', 'v1.35.0'],
])('%s %s %s', ([a, expected, b]) => expect(relation(a, b)).toBe(expected));

test.for(['', 'latest', '1', 'v1', '1.', '1.35.', '1.35.0.1', '1.035.0', ' 1.35', '1.35\n', '1.35.0-', '1.35.0-`x`'])(
  '%j is no version',
  (text) => expect(isVersion(text)).toBe(false),
);

test('two versions have at most one relation, and it is the same from both sides', () => {
  const part = fc.nat(11);
  const suffix = fc.constantFrom('', '-rc.1', '-alpha.2', '+k3s1', '+k3s2', '-eks-a1');
  const version = fc.tuple(part, part, suffix).map(([minor, patch, end]) => `v1.${minor}.${patch}${end}`);
  const mirrored = { '<': '>', '=': '=', '>': '<', '': '' };
  fc.assert(
    fc.property(version, version, (a, b) => relation(b, a) === mirrored[relation(a, b)]),
    { seed: 1, numRuns: 500 },
  );
});
