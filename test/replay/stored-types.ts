// Every type whose values outlive a process. fields.ts lists their fields, and stored.test.ts pins the list.
import type { QueryDefinition, SignalDefinition, UpdateDefinition } from '@temporalio/common';
import type { Records } from '../../src/cores/command/attempt.js';
import type { ClusterRecord } from '../../src/rule/cluster.js';
import type { Progress } from '../../src/rule/goal.js';
import type { Operation } from '../../src/rule/operation.js';
import type { Refusal } from '../../src/rule/refusal.js';
import type { State } from '../../src/sandbox/state.js';
import type { Activities, SyncActivities } from '../../src/workflows/definitions/activities.js';
import type * as messages from '../../src/workflows/definitions/messages.js';
import type { Memo, OperationState, Outcome } from '../../src/workflows/definitions/payloads.js';
import type { recentQuery } from '../../src/workflows/definitions/recent.js';
import type * as workflows from '../../src/workflows/index.js';

type Calls<Functions> = {
  [Name in keyof Functions]: Functions[Name] extends (...args: infer Args) => infer Result
    ? { args: Args; result: Awaited<Result> }
    : never;
};
type Signal<Definition> = Definition extends SignalDefinition<infer Args> ? { args: Args } : never;
type Query<Definition> = Definition extends QueryDefinition<infer Result> ? { result: Result } : never;
type Update<Definition> =
  Definition extends UpdateDefinition<infer Result, infer Args> ? { args: Args; result: Result } : never;

/** Types that many payloads hold. Their fields are listed once, under the key that they have here. */
export interface Shared {
  Operation: Operation;
  OperationState: OperationState;
  Outcome: Outcome;
  ClusterRecord: ClusterRecord;
  Progress: Progress;
}

export interface Stored {
  workflow: Calls<typeof workflows>;
  activity: Calls<Activities & SyncActivities>;
  signal: {
    retry: Signal<typeof messages.retrySignal>;
    cancel: Signal<typeof messages.cancelSignal>;
    supersede: Signal<typeof messages.supersedeSignal>;
    dismiss: Signal<typeof messages.dismissSignal>;
    release: Signal<typeof messages.releaseSignal>;
    displace: Signal<typeof messages.displaceSignal>;
    migrateOperation: Signal<typeof messages.migrateOperationSignal>;
    migrateCluster: Signal<typeof messages.migrateSignal>;
    observed: Signal<typeof messages.observedSignal>;
    recoverOperation: Signal<typeof messages.recoverOperationSignal>;
    recoverCluster: Signal<typeof messages.recoverSignal>;
    report: Signal<typeof messages.reportSignal>;
  };
  query: {
    operationStatus: Query<typeof messages.statusQuery>;
    clusterStatus: Query<typeof messages.clusterQuery>;
    owner: Query<typeof messages.ownerQuery>;
    recent: Query<typeof recentQuery>;
    ping: Query<typeof messages.pingQuery>;
  };
  update: {
    submit: Update<typeof messages.submitUpdate>;
    refresh: Update<typeof messages.refreshUpdate>;
    adopt: Update<typeof messages.adoptUpdate>;
    forget: Update<typeof messages.forgetUpdate>;
    follow: Update<typeof messages.followUpdate>;
    claim: Update<typeof messages.claimUpdate>;
  };
  failure: { Refused: Refusal };
  memo: Memo;
  disk: { sandbox: State; command: Records };
}
