import { expect, test } from 'vitest';
import { readCluster } from '../../src/activities/read.js';
import { UnprovenAbsence } from '../../src/cores/core.js';
import { withSharedList } from '../../src/cores/shared-list.js';
import { healthOf, mergeObserved } from '../../src/rule/observed.js';

const FACTS = { ready: true, groups: {} };
const PAGE = new UnprovenAbsence('a 404 page');
const cluster = { id: 'id', tenant: 'default', name: 'shop', core: 'main' };

/** Reads a core that gives these answers in turn. `direct` says how each was asked for. */
async function read(answers: unknown[], { core: fields = {}, ...options }: any = {}) {
  const direct: boolean[] = [];
  const core = {
    async observe(_cluster, call) {
      const answer = answers[direct.push(call.direct) - 1];
      if (answer instanceof Error) throw answer;
      return answer;
    },
    ...fields,
  };
  const callCore = (_cluster, _call, work) => work(withSharedList(core, 1), new AbortController().signal);
  const { observed } = await readCluster(callCore, cluster, options);
  return { observed, exists: observed.snapshot!.exists, direct };
}

test('a cluster is absent only in two direct reads in a row, and a shared list counts as neither', async () => {
  expect(await read([null, FACTS])).toMatchObject({ exists: true });
  expect(await read([null, null])).toMatchObject({ exists: false, direct: [false, true] });
  const core = { list: async () => ({ items: [], problems: [] }) };
  expect(await read([null, FACTS], { core })).toMatchObject({ exists: true, direct: [false, true] });
});

test('each 404 page needs a proof of its own that the core is answering', async () => {
  await expect(read([PAGE, PAGE])).rejects.toBe(PAGE);
  expect(await read([PAGE, PAGE, PAGE, PAGE], { prove: async () => undefined })).toMatchObject({ exists: false });
  let proofs = 0;
  const prove = async () => (proofs++ > 0 ? Promise.reject(new Error('a page')) : undefined);
  await expect(read([PAGE, PAGE, PAGE, PAGE], { prove })).rejects.toBe(PAGE);
});

test('the page of a gateway that has recovered before the proof is not one of the two absences', async () => {
  const prove = async () => undefined;
  expect(await read([PAGE, null, FACTS], { prove })).toMatchObject({ exists: true });
  expect(await read([null, PAGE, FACTS], { prove })).toMatchObject({ exists: true });
});

test('absence proves nothing in another place than the last facts, and new facts move the place', async () => {
  const [here, there] = ['here', 'there'].map((place) => ({ place: () => place }));
  const { observed: known } = await read([FACTS], { core: here });
  await expect(read([null, null], { core: there, known })).rejects.toMatchObject({ code: 'core-moved' });
  const { observed: absent } = await read([null, null], { core: here, known });
  await expect(read([null, null], { core: there, known: absent })).rejects.toMatchObject({ code: 'core-moved' });
  const { observed: found } = await read([FACTS], { core: there, known });
  expect(await read([null, null], { core: there, known: found })).toMatchObject({ exists: false });
});

test('a reader that has not heard of the cluster yet cannot make it missing from another place', async () => {
  const [here, there] = ['here', 'there'].map((place) => ({ place: () => place }));
  const { observed } = await read([FACTS], { core: here });
  const seen = { snapshot: { ...observed.snapshot!, at: new Date(0).toISOString() } };
  const healthAfter = async (core) => healthOf(mergeObserved(seen, (await read([null, null], { core })).observed));
  expect([await healthAfter(there), await healthAfter(here)]).toEqual(['unknown', 'missing']);
});
