import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { countsOf } from '../client/display/counts.js';
import { sizeOf } from '../rule/facts.js';
import { Choice, DeadlinesPreview, Dialog, parseSize, ResizeNotice, SizeField } from './dialog.js';
import { type ClusterDialogProps, FreshReadNotice, useFreshRead } from './fresh-read.js';
import { useServer } from './hooks.js';
import { Replacements, useReplacement } from './replacement.js';
import { proposedGroup, proposedSize, scalableGroups } from './scale-plan.js';

export function ScaleDialog({ cluster: polled, onDone, onClose }: ClusterDialogProps): JSX.Element | null {
  const { api } = useServer();
  const read = useFreshRead(polled);
  const { name, core } = read.cluster;
  const [form, setForm] = useState<{ chosen?: string; typed?: string }>({ chosen: proposedGroup(polled)?.name });
  const groups = scalableGroups(read.cluster);
  const group = groups.find((each) => each.name === form.chosen);
  const { replaced, supersede } = useReplacement(polled, read.cluster, form.chosen ?? '');
  if (!group) return null;

  const counts = countsOf(group);
  const text = form.typed ?? String(proposedSize(read.cluster, group));
  const workers = parseSize(text);
  const request = { group: group.name, workers: Number(text), expectedWorkers: sizeOf(counts) };

  async function scale(options: { idempotencyKey: string }): Promise<void> {
    // If the cluster has to be read again, the dialog shows what the same size would do now.
    setForm({ ...form, typed: text });
    await api.scale(name, { ...request, supersede }, options).catch(read.againOnConflict);
  }

  return (
    <Dialog
      title={`Scale ${name}`}
      confirm="Scale"
      danger={request.workers < counts.total && workers !== null}
      waiting={read.pending}
      inputs={request}
      onConfirm={scale}
      onDone={onDone}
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
      {!read.pending && <ResizeNotice counts={counts} workers={workers} />}
      {!read.pending && <Replacements replaced={replaced} group={group.name} />}
      <DeadlinesPreview
        query={
          replaced.some(({ kind }) => kind === 'provision')
            ? { kind: 'provision', core }
            : { kind: 'scale', add: Math.max(0, (workers ?? 0) - counts.ready), group: group.name, core }
        }
      />
    </Dialog>
  );
}
