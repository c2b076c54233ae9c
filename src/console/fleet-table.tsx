// The fleet page's table of clusters.
import type { JSX } from 'preact';
import { isUnhealthy, summaryOf } from '../client/display/counts.js';
import { keyOf } from '../client/display/fleet.js';
import { causeOf, versionOf, worstTitleOf } from '../client/display/format.js';
import type { Cluster, Operation } from '../client/index.js';
import type { FleetFilter } from './address.js';
import { Badge, Countdown, Time } from './components.js';
import { narrowed } from './fleet-filters.js';
import { useServer } from './hooks.js';
import { linkTo, navigate } from './navigation.js';
import { SelectBox, type Selection } from './selection.js';

interface Props {
  filter: FleetFilter;
  /** It is absent for a caller who may not retry. */
  selection?: Selection;
}

export function FleetTable({ clusters, filter, selection }: Props & { clusters: Cluster[] }): JSX.Element {
  const { staff } = useServer().session;
  return (
    <div class="card">
      <table class="fleet" aria-label="Clusters">
        <thead>
          <tr>
            {selection && (
              <th class="select">
                <SelectBox label="Select all on this page" clusters={clusters} selection={selection} />
              </th>
            )}
            {['Name', ...(staff ? ['Tenant'] : []), 'Core', 'Status', 'Health', 'Operation'].map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {clusters.map((cluster) => (
            <Row key={keyOf(cluster)} cluster={cluster} filter={filter} selection={selection} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Row({ cluster, filter, selection }: Props & { cluster: Cluster }): JSX.Element {
  const { staff } = useServer().session;
  const { tenant, name, core, status, health, observedAt, operation } = cluster;
  const cause = operation && causeOf(operation);
  return (
    <tr>
      {selection && (
        <td class="select">
          <SelectBox label={`Select ${staff ? keyOf(cluster) : name}`} clusters={[cluster]} selection={selection} />
        </td>
      )}
      <td class="name">
        <a href={linkTo(cluster)}>{name}</a>
        {cluster.version && <div class="quiet">{versionOf(cluster)}</div>}
      </td>
      {staff && (
        <td class="tenant">
          <button class="plain" title={`Show only ${tenant}`} onClick={() => navigate(narrowed(filter, { tenant }))}>
            <span class="clamp">{tenant}</span>
          </button>
        </td>
      )}
      <td class="core">
        <span class="clamp" title={core}>
          {core}
        </span>
      </td>
      <td class="status">
        <Badge status={status} />
        {operation && <NextStep operation={operation} />}
      </td>
      <td class="health">
        {isUnhealthy(cluster) ? <Badge status={health} /> : <span class="quiet">{health}</span>}{' '}
        <span>{summaryOf(cluster)}</span>
        {observedAt && (
          <div class="quiet">
            read at <Time at={observedAt} />
          </div>
        )}
      </td>
      <td class="work">
        {worstTitleOf(cluster)}
        {cause && (
          <div class="quiet clamp" title={cause}>
            {cause}
          </div>
        )}
      </td>
    </tr>
  );
}

function NextStep({ operation }: { operation: Operation }): JSX.Element {
  const waiting = useServer().may('retry') ? 'retry or cancel' : 'waits for a retry';
  if (!operation.actions.includes('retry')) {
    return (
      <div class="quiet">
        <Countdown operation={operation} />
      </div>
    );
  }
  return <div class="quiet">{operation.retrying ? 'retrying…' : waiting}</div>;
}
