// The Markdown that the Temporal web UI shows for a workflow.
import { type ClusterRecord, operationsOf, statusOf } from '../rule/cluster.js';
import { sum } from '../rule/facts.js';
import { changesVersion, type Kind, removesCluster } from '../rule/kinds.js';
import { DNS_LABEL } from '../rule/limits.js';
import { healthOf } from '../rule/observed.js';
import type { Operation } from '../rule/operation.js';
import { offersRetry, phasesAhead } from '../rule/status.js';

export function summaryOf({ kind, cluster, target, trigger, change, version = '' }: Operation): string {
  const count = sum(Object.values(target));
  const workers = `${count} worker ${count === 1 ? 'node' : 'nodes'}`;
  const group = `group ${Object.keys(target).map(groupName).join()}`;
  const scales = {
    scale: `${trigger === 'autoscale' ? 'Autoscale' : 'Scale'} ${cluster}, ${group}, to ${workers}`,
    add: `Add ${group} to ${cluster}, with ${workers}`,
    change: `Change ${group} of ${cluster}, with ${workers}`,
    remove: `Remove ${group} from ${cluster}`,
  };
  const summaries: Record<Kind, string> = {
    provision: `Provision ${cluster} with ${workers}`,
    scale: scales[change?.action ?? 'scale'],
    upgrade: `Upgrade ${cluster} to ${version}`,
    delete: `Delete ${cluster}`,
  };
  return trigger === 'external' ? `${summaries[kind]} (started elsewhere)` : summaries[kind];
}

export function detailsOf(operation: Operation): string {
  const { status, attempt, progress, reason } = operation;
  return [
    `**${status}**, attempt ${attempt}. ${nodesOf(operation)}`,
    progress.message && `Latest from the core: ${codeSpan(progress.message)}`,
    reason && `Reason: ${codeSpan(`${reason.code}: ${reason.message}`)}`,
    `**Next:** ${nextStep(operation)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function clusterDetailsOf(record: ClusterRecord | null): string {
  const status = statusOf(record);
  if (!record || !status) return 'There is no cluster of this name now. This workflow will close by itself.';
  const { core, groups, observed } = record;
  const open = operationsOf(record).map(
    (operation) => `${summaryOf(operation)} is ${operation.status}. Its workflow is ${codeSpan(operation.workflowId)}.`,
  );
  return [
    `**${status}** on core ${codeSpan(core)}. Its health is ${healthOf(observed)}.`,
    `Last settled worker nodes: ${groups.map(({ name, workers }) => `${groupName(name)} ${workers}`).join(', ') || 'none'}.`,
    ...(open.length > 0 ? open : ['No operation is open.']),
    "Do not terminate this workflow: it is Dogwatch's only record of the cluster.",
  ].join('\n\n');
}

function nodesOf({ kind, change, progress: { ready, total, wanted, controlPlane } }: Operation): string {
  if (removesCluster(kind) || change?.action === 'remove') return `Worker nodes: ${total} left.`;
  if (!changesVersion(kind)) return `Worker nodes: ${ready} of ${wanted} ready.`;
  const first = controlPlane ? `Control plane: ${controlPlane.upToDate} of ${controlPlane.total} up to date. ` : '';
  return `${first}Worker nodes: ${ready} of ${wanted} up to date.`;
}

function nextStep({ status, deadlines, retrying, trigger }: Operation): string {
  if (retrying) return 'wait. A retry is checking the real cluster.';
  if (offersRetry(status) && trigger === 'external') {
    return 'fix the cause at the core, and send the signal `retry`, with no input. It resyncs, or gives fresh timers.';
  }
  if (offersRetry(status)) {
    return (
      'send the signal `retry`, with no input. If the cluster already matches, nothing is run again; ' +
      'if not, the old attempt is stopped and a new one starts. To give up, send `cancel`.'
    );
  }
  const ahead = phasesAhead(status).map((phase) => `${phase} at ${deadlines[phase].slice(0, 19).replace('T', ' ')}`);
  if (ahead.length === 0) return 'nothing. This operation is over.';
  return `wait, or send the signal \`cancel\`. Unless the core finishes, the status becomes ${ahead.join(', ')} UTC.`;
}

/** An adopted cluster's groups are named by its core. */
function groupName(name: string): string {
  return DNS_LABEL.test(name) ? name : codeSpan(name);
}

/** Inside a code span, a core's text cannot become markup. */
export function codeSpan(text: string): string {
  return `\`${text.replaceAll('`', "'").replace(/\s+/g, ' ')}\``;
}
