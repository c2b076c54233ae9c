// The dialogs that add and edit a group.
import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { countsOf } from '../client/display/counts.js';
import { lastOrdered, mayHaveUnknownParameters } from '../client/display/groups.js';
import type { Cluster, ClusterGroup } from '../client/index.js';
import { sizeOf } from '../rule/facts.js';
import { DNS_LABEL, LIMITS } from '../rule/limits.js';
import { DeadlinesPreview, Dialog, ParametersField, parseSize, ResizeNotice, SizeField, TextField } from './dialog.js';
import { type ClusterDialogProps, FreshReadNotice, type GroupDialogProps, useFreshRead } from './fresh-read.js';
import { fieldsToSend, formOf, type GroupForm, requestOf } from './group-form.js';
import { useFeature, useServer } from './hooks.js';
import { Replacements, useReplacement } from './replacement.js';

const NEW_GROUP = formOf({ workers: 1, min: 0, max: LIMITS.workers, autoscaled: false });

export function AddGroupDialog({ cluster: polled, onDone, onClose }: ClusterDialogProps): JSX.Element {
  const { api } = useServer();
  const read = useFreshRead(polled);
  const [name, setName] = useState('');
  const [form, setForm] = useState(NEW_GROUP);
  const { replaced, supersede } = useReplacement(polled, read.cluster, name);
  const taken = groupIn(polled, name) ?? groupIn(read.cluster, name);

  async function add(options: { idempotencyKey: string }): Promise<void> {
    // The same request would change a group that exists.
    if (taken) throw new Error(`The cluster has a group "${name}" already. Edit it instead.`);
    const request = { ...requestOf(form, fieldsToSend(form)), supersede };
    await api.setGroup(polled.name, name, request, options).catch(read.againOnConflict);
  }

  const workers = parseSize(form.autoscaled ? form.min : form.workers) ?? 0;
  const group = DNS_LABEL.test(name) ? name : undefined;
  return (
    <Dialog
      title={`Add a group to ${polled.name}`}
      confirm="Add"
      waiting={read.pending}
      inputs={[name, form]}
      onConfirm={add}
      onDone={onDone}
      onClose={onClose}
    >
      <TextField label="Group name" value={name} set={setName} />
      <Fields core={polled.core} form={form} change={(fields) => setForm({ ...form, ...fields })} />
      {form.autoscaled && <p class="notice">The group begins at its min, and the autoscaler then sets its size.</p>}
      <FreshReadNotice read={read} />
      {!read.pending && !taken && <Replacements replaced={replaced} group={name} />}
      <DeadlinesPreview query={{ kind: 'scale', add: workers, group, core: polled.core }} />
    </Dialog>
  );
}

export function EditGroupDialog(props: GroupDialogProps): JSX.Element | null {
  const { cluster: polled, group: name, onDone, onClose } = props;
  const { api } = useServer();
  const read = useFreshRead(polled);
  // A field that the user has not touched follows each read.
  const [typed, setTyped] = useState<Partial<GroupForm>>({});
  const { replaced, supersede } = useReplacement(polled, read.cluster, name);
  // A request that is sent again may have changed the size itself, so the size is compared once for each key.
  const comparedFor = useRef<string>();
  const group = groupIn(read.cluster, name);
  if (!group) return null;

  const counts = countsOf(group);
  const before = formOf(lastOrdered(read.cluster, group));
  const form = { ...before, ...typed };
  const fields = fieldsToSend(form, before, group.canceledChange);
  const workers = form.autoscaled ? null : parseSize(form.workers);

  async function save(options: { idempotencyKey: string }): Promise<void> {
    const request = { ...requestOf(form, fields), supersede };
    const compare = fields.includes('workers') && comparedFor.current !== options.idempotencyKey;
    const problem = compare && problemOfSize(await api.refresh(polled.name), name, sizeOf(counts));
    if (problem) {
      read.again();
      throw new Error(problem);
    }
    comparedFor.current = options.idempotencyKey;
    await api.setGroup(polled.name, name, request, options).catch(read.againOnConflict);
  }

  return (
    <Dialog
      title={`Edit the group ${name}`}
      confirm="Save"
      danger={workers !== null && workers < counts.total}
      waiting={read.pending || fields.length === 0}
      inputs={[form, fields]}
      onConfirm={save}
      onDone={onDone}
      onClose={onClose}
    >
      <Fields core={polled.core} form={form} change={(changed) => setTyped({ ...typed, ...changed })} />
      <FreshReadNotice read={read} consequence="A change is refused until the core confirms them." />
      {!read.pending && (
        <>
          <ResizeNotice counts={counts} workers={workers} />
          {fields.includes('parameters') && <ParametersNotice cluster={read.cluster} group={group} />}
          <Replacements replaced={replaced} group={name} />
        </>
      )}
      <DeadlinesPreview
        query={{ kind: 'scale', add: Math.max(0, (workers ?? 0) - counts.ready), group: name, core: polled.core }}
      />
    </Dialog>
  );
}

function groupIn({ groups }: Cluster, name: string): ClusterGroup | undefined {
  return groups.find((group) => group.name === name);
}

/** A change of a group takes no `expectedWorkers`, so the dialog compares the size itself, just before it sends one. */
function problemOfSize(now: Cluster, name: string, shown: number): string | null {
  if (now.health === 'unknown') return 'The core cannot be read, so nothing was changed.';
  const group = groupIn(now, name);
  if (!group) return `The cluster no longer has the group "${name}".`;
  const size = sizeOf(countsOf(group));
  return size === shown ? null : `The size of group "${name}" is ${size}, not ${shown}, so nothing was changed.`;
}

function ParametersNotice({ cluster, group }: { cluster: Cluster; group: ClusterGroup }): JSX.Element {
  return (
    <p class="notice" data-status="slowing">
      New parameters may make the core replace every node of the group.
      {mayHaveUnknownParameters(cluster, group) &&
        ' They also take the place of any parameters that the group has at its core, which are not shown here.'}
    </p>
  );
}

function Fields(props: { core: string; form: GroupForm; change: (fields: Partial<GroupForm>) => void }): JSX.Element {
  const { core, form, change } = props;
  const followsAutoscaler = useFeature(core, 'list');
  const [min, max] = [parseSize(form.min) ?? undefined, parseSize(form.max) ?? undefined];
  return (
    <>
      <div class="group-fields">
        {!form.autoscaled && (
          <SizeField value={form.workers} min={min} max={max} set={(workers) => change({ workers })} />
        )}
        <SizeField label="Min" value={form.min} set={(text) => change({ min: text })} />
        <SizeField label="Max" value={form.max} min={min} set={(text) => change({ max: text })} />
      </div>
      {(followsAutoscaler || form.autoscaled) && (
        <label class="checkbox">
          <input
            type="checkbox"
            checked={form.autoscaled}
            onChange={(event) => change({ autoscaled: event.currentTarget.checked })}
          />
          An autoscaler at the core sets its size
        </label>
      )}
      <ParametersField value={form.parameters} set={(parameters) => change({ parameters })} />
    </>
  );
}
