import { expect, test } from 'vitest';
import { retryHint } from '../../src/cli/remote/hints.js';

const provision = { kind: 'provision', cluster: 'shop', trigger: 'manual', target: { default: 3 } };

test.each([
  ['a stalled order', {}, /dogwatch retry shop --tenant acme --wait$/],
  ['a change made at the core', { readOnly: true, trigger: 'external' }, /dogwatch retry shop/],
  ['a restored provision', { readOnly: true }, /dogwatch scale shop --tenant acme --workers N --supersede$/],
  ['a restored delete', { readOnly: true, kind: 'delete', target: {} }, /send it again$/],
])('the hint for %s names what will move it', (_, fields, hint) => {
  expect(retryHint({ ...provision, ...fields } as any, { tenant: 'acme' } as any)).toMatch(hint);
});
