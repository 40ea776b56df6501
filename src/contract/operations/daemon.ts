import * as z from 'zod';
import { PERSON_ROLES } from '../caller.ts';
import { checkState } from '../check.ts';
import { defineOperation } from './declare.ts';

export const daemonOperations = {
  'changes.wait': defineOperation(
    'Wait for any write to the store since the mark `after`. The reply does not identify the write.',
    PERSON_ROLES,
    () => ({ after: z.string().max(64).optional(), timeout_ms: z.int().min(0).max(60_000) }),
    () => ({ mark: z.string() }),
  ),
  'daemon.statistics': defineOperation(
    'Return load and backlog statistics. /metrics exposes the same values for Prometheus.',
    ['operator', 'viewer', 'core'],
    () => ({}),
    () => ({
      live_watches: z.int(),
      running_checks: z.int(),
      overdue_ms: z.int().describe('How long the most overdue check has waited'),
      queued_events: z.int(),
      unpublished_events: z.int(),
      pending_decisions: z.int(),
      checks: z.record(checkState, z.int()).describe('Counts since the daemon started'),
    }),
  ),
};
