// The cluster page's table of groups.
import type { JSX } from 'preact';
import { remarksOn } from '../client/display/groups.js';
import type { Cluster, ClusterGroup } from '../client/index.js';
import { Table } from './components.js';
import { useServer } from './hooks.js';

type Choose = (dialog: 'addGroup' | 'editGroup' | 'removeGroup', group?: string) => void;

const COLUMNS = ['Name', 'Ready', 'Total', 'Desired', 'Min', 'Max'];

export function GroupsCard({ cluster, onChoose }: { cluster: Cluster; onChoose: Choose }): JSX.Element {
  const { core, groups, actions } = cluster;
  const editable = useServer().may('order') && actions.includes('groups');
  return (
    <section class="card">
      <div class="heading">
        <h2>
          Groups <span class="quiet">on the core {core}</span>
        </h2>
        {editable && <button onClick={() => onChoose('addGroup')}>Add group…</button>}
      </div>
      {groups.length === 0 ? (
        <p class="quiet">The cluster has no groups.</p>
      ) : (
        <Table name="Groups" columns={COLUMNS}>
          {groups.map((group) => (
            <Rows key={group.name} group={group} onChoose={editable ? onChoose : undefined} />
          ))}
        </Table>
      )}
    </section>
  );
}

function Rows({ group, onChoose }: { group: ClusterGroup; onChoose?: Choose }): JSX.Element {
  const { name, ready, total, desired, min, max, parameters } = group;
  const json = parameters && JSON.stringify(parameters);
  return (
    <>
      <tr>
        <td>
          {name} <span class="quiet">{remarksOn(group).join(', ')}</span>
        </td>
        {[ready, total, desired, min, max].map((count, column) => (
          <td key={column}>{count ?? '–'}</td>
        ))}
      </tr>
      {(json ?? onChoose) && (
        <tr class="continued">
          <td colSpan={COLUMNS.length}>
            <div class="group-details">
              <code class="quiet clamp" title={json}>
                {json}
              </code>
              {onChoose && (
                <>
                  <button aria-label={`Edit ${name}…`} onClick={() => onChoose('editGroup', name)}>
                    Edit…
                  </button>
                  <button aria-label={`Remove ${name}…`} onClick={() => onChoose('removeGroup', name)}>
                    Remove…
                  </button>
                </>
              )}
            </div>
          </td>
        </tr>
      )}
    </>
  );
}
