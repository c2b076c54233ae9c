import { expect, test } from 'vitest';
import {
  clusterAddress,
  fleetAddress,
  type FleetFilter,
  ignoredIn,
  parseAddress,
  WHOLE_FLEET,
} from '../../src/console/address.js';

const ID = '206ce4c4-a7b3-44c6-9b95-8b95dccfd227';
const FILTER: FleetFilter = {
  statuses: ['error', 'failed'],
  name: 'app-',
  tenant: 'acme',
  core: 'main',
  health: 'degraded',
  page: 2,
};

test('an address holds the whole filter, whatever was typed, and no more than is set', () => {
  expect(fleetAddress(WHOLE_FLEET)).toBe('#/');
  expect(fleetAddress(FILTER)).toBe('#/?status=error,failed&name=app-&tenant=acme&core=main&health=degraded&page=2');
  for (const filter of [FILTER, { ...FILTER, name: 'A b&page=3?#%2C,' }]) {
    expect(parseAddress(fleetAddress(filter))).toEqual({ page: 'fleet', filter });
  }
});

test.each([
  ['#/clusters/shop', { name: 'shop' }],
  ['#/tenants/acme/clusters/shop', { tenant: 'acme', name: 'shop' }],
  [`#/tenants/acme/clusters/shop/${ID}`, { tenant: 'acme', name: 'shop', operation: ID }],
])('%s names a cluster, with or without the filter that led to it', (address, cluster) => {
  expect(clusterAddress(cluster)).toBe(address);
  expect(parseAddress(address)).toEqual({ page: 'fleet', filter: WHOLE_FLEET, cluster });
  expect(parseAddress(clusterAddress(cluster, FILTER))).toEqual({ page: 'fleet', filter: FILTER, cluster });
});

test.each(['', '#', '#/nowhere', '#/clusters/..', '#/?status=odd&health=odd&page=0', '#/?page=1e9&%'])(
  '"%s" shows the whole fleet',
  (address) => expect(parseAddress(address)).toEqual({ page: 'fleet', filter: WHOLE_FLEET }),
);

test('what an address has besides its filter is named', () => {
  expect(ignoredIn(fleetAddress(FILTER))).toEqual([]);
  expect(ignoredIn('#/?status=error,faild&health=x&tennant=acme')).toEqual([
    'status=faild',
    'health=x',
    'tennant=acme',
  ]);
});

test("the report's query is left to the report", () => {
  expect(parseAddress('#/report?since=7d')).toEqual({ page: 'report', query: new URLSearchParams('since=7d') });
});
