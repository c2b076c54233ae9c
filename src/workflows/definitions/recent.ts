import { defineQuery } from '@temporalio/workflow';
import type { ClusterState } from './payloads.js';

/** What a cluster remembers of its latest operations, which outlasts their workflows. */
export const recentQuery = defineQuery<ClusterState['recent']>('recent');
