import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { countsOf, describeResize } from '../client/display/counts.js';
import { titleOf } from '../client/display/format.js';
import { DogwatchError, type Operation } from '../client/index.js';
import { type GroupCounts, sizeOf } from '../rule/facts.js';
import { LIMITS } from '../rule/limits.js';
import { groupOf } from '../rule/operation.js';
import { offersRetry } from '../rule/status.js';
import { Choice, DeadlinesPreview, Dialog, SizeField } from './dialog.js';
import { type ClusterDialogProps, FreshReadNotice, useFreshRead } from './fresh-read.js';
import { useServer } from './hooks.js';
import { proposedGroup, proposedSize, replacedBy, scalableGroups } from './scale-plan.js';

export function ScaleDialog({ cluster: polled, onDone, onClose }: ClusterDialogProps): JSX.Element | null {
  const { api, session } = useServer();
  const read = useFreshRead(polled);
  const { name, core } = read.cluster;
  const [form, setForm] = useState<{ chosen?: string; typed?: string }>({ chosen: proposedGroup(polled)?.name });
  const groups = scalableGroups(read.cluster);
  const group = groups.find((each) => each.name === form.chosen);
  if (!group) return null;

  const counts = countsOf(group);
  const text = form.typed ?? String(proposedSize(read.cluster, group));
  const workers = parseSize(text);
  const concurrent = session.cores.some((each) => each.name === core && each.features.includes('concurrent-groups'));
  const replaced = replacedBy(read.cluster, group.name, concurrent);
  // Supersede only the operations that the dialog has named.
  const named = replacedBy(polled, group.name, concurrent).every(({ id }) => replaced.some((each) => each.id === id));
  const request = { group: group.name, workers: Number(text), expectedWorkers: sizeOf(counts) };

  async function scale(options: { idempotencyKey: string }): Promise<void> {
    try {
      await api.scale(name, { ...request, supersede: named && replaced.length > 0 }, options);
      onDone();
    } catch (error) {
      // The cluster has changed since it was read, so show what the same size would do now.
      if (error instanceof DogwatchError && error.status === 409) {
        setForm({ ...form, typed: text });
        read.again();
      }
      throw error;
    }
  }

  return (
    <Dialog
      title={`Scale ${name}`}
      confirm="Scale"
      danger={request.workers < counts.total && workers !== null}
      waiting={read.pending}
      inputs={request}
      onConfirm={scale}
      onClose={onClose}
    >
      {read.cluster.groups.length > 1 && (
        <Choice
          label="Group"
          options={groups.map((each) => each.name)}
          value={group.name}
          set={(chosen) => setForm({ chosen })}
        />
      )}
      <SizeField value={text} min={group.min} max={group.max} set={(typed) => setForm({ ...form, typed })} />
      <FreshReadNotice read={read} consequence="The scale is refused until the core confirms them." />
      {!read.pending && <Effects group={group.name} counts={counts} workers={workers} replaced={replaced} />}
      <DeadlinesPreview
        query={
          replaced.some(({ kind }) => kind === 'provision')
            ? { kind: 'provision', core }
            : { kind: 'scale', add: Math.max(0, (workers ?? 0) - counts.ready), core }
        }
      />
    </Dialog>
  );
}

/** Null while the field holds no valid size. */
function parseSize(text: string): number | null {
  const size = text === '' ? NaN : Number(text);
  return Number.isInteger(size) && size >= 0 && size <= LIMITS.workers ? size : null;
}

function Effects(props: {
  group: string;
  counts: GroupCounts;
  workers: number | null;
  replaced: Operation[];
}): JSX.Element {
  const { group, counts, workers, replaced } = props;
  return (
    <>
      {workers !== null && (
        <p class="notice" data-status={workers < counts.total ? 'error' : undefined}>
          The group {describeResize(counts, workers)}.
        </p>
      )}
      {replaced.map((operation) => (
        <p key={operation.id} class="notice" data-status="slowing">
          {describeReplacement(operation, group)}
        </p>
      ))}
    </>
  );
}

function describeReplacement(operation: Operation, group: string): string {
  const { kind, status, target } = operation;
  const title = `${offersRetry(status) ? 'stuck' : 'running'} ${titleOf(operation)}`;
  if (kind === 'provision') {
    const others = Object.keys(target).length > 1 ? ' The other groups must still reach their sizes.' : '';
    return `This replaces the ${title} with a provision at this size.${others}`;
  }
  if ((groupOf(operation) ?? group) === group) return `This replaces the ${title}.`;
  return `This cancels the ${title}, because this core works on one group at a time.`;
}
