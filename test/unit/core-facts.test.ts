import { describe, expect, it } from 'vitest';
import { factsFrom } from '../../src/cores/facts.js';

const web = { ready: 1, total: 3 };
const plain = { ready: true, groups: { web } };
const failure = { token: 'op-1', code: 'quota', message: 'No vCPUs left' };

describe("a core's facts", () => {
  it('keep every known field, and drop the rest', () => {
    const facts = {
      ready: true,
      groups: {
        web: { ...web, desired: 3, min: 1, max: 20, autoscaled: true, upToDate: 1, parameters: { size: 'large' } },
      },
      provisioned: true,
      parameters: { region: 'north' },
      deletedAt: '2027-01-05T09:00:00.000Z',
      message: null,
      failure,
      failures: [failure],
      running: ['op-2'],
      deleting: false,
      version: 'v1.34.3',
      desiredVersion: 'v1.35.0',
      createdAt: '2027-01-04T09:00:00.000Z',
    };
    expect(factsFrom({ ...facts, absent: true, scalable: true, paused: 'yes', region: 'north' })).toStrictEqual(facts);
    expect(factsFrom(plain)).toStrictEqual(plain);
  });

  it.each([
    ['running', true],
    ['running', null],
    ['failures', 2],
    ['failures', failure],
    ['deleting', 'no'],
    ['provisioned', '2027-01-04'],
    ['parameters', 'region=north'],
    ['deletedAt', null],
    ['version', 7],
    ['version', ''],
    ['desiredVersion', 'v'.repeat(101)],
    ['createdAt', 1799053200],
    ['createdAt', '1'],
    ['createdAt', '2027-01-04'],
    ['createdAt', '2027-02-30T09:00:00Z'],
    ['createdAt', '2027-01-04T09:00:00'],
  ])('ignore %s when it is %j', (name, value) => {
    expect(factsFrom({ ...plain, [name]: value })).toEqual(plain);
  });

  it.each([
    ['desired', 'text', '3'],
    ['desired', 'negative', -1],
    ['min', 'a fraction', 0.5],
    ['max', 'null', null],
    ['autoscaled', 'an object', { min: 1 }],
    ['upToDate', 'a boolean', true],
    ['message', 'text', 'Only the Cluster API core has this fact.'],
    ['reconciling', 'a boolean', true],
    ['parameters', 'a list', ['large']],
    ['parameters', 'too large', { script: 'x'.repeat(70_000) }],
    ['parameters', 'too deep', JSON.parse(`${'{"a":'.repeat(20_000)}1${'}'.repeat(20_000)}`)],
  ])("ignore a group's %s when it is %s", (name, _shape, value) => {
    expect(factsFrom({ ready: true, groups: { web: { ...web, [name]: value } } })).toEqual(plain);
  });

  it('keep the valid items of a list', () => {
    const facts = factsFrom({ ...plain, failures: ['disk', failure, { code: 7 }], running: [7, 'op-2', null] });
    expect(facts).toEqual({ ...plain, failures: [failure], running: ['op-2'] });
  });

  it.each(['2027-01-04 09:00:00Z', '2027-01-04T10:30:00+0130', '2027-01-04 04:00:00-05', '2027-01-04T04:00:00-05:00'])(
    'read the time %s',
    (createdAt) => expect(factsFrom({ ...plain, createdAt }).createdAt).toBe('2027-01-04T09:00:00.000Z'),
  );

  it('give createdAt in UTC, to the millisecond', () => {
    const { createdAt } = factsFrom({ ...plain, createdAt: '2027-01-04T10:00:00.123456789+01:00' });
    expect(createdAt).toBe('2027-01-04T09:00:00.123Z');
  });

  it.each([
    [{ ...plain, ready: 'yes' }, 'ready'],
    [{ ready: true, groups: { web: { ready: 1 } } }, 'groups.web.total'],
    [{ ...plain, failure: 'quota' }, 'failure'],
  ])('are malformed when they are %j', (value, field) => {
    expect(() => factsFrom(value)).toThrow(`malformed: ${field}:`);
  });
});
