import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describeWatch } from '../../client/format/watches.ts';
import { syncCheckoutAndListWarnings } from '../../client/sync-checkout.ts';
import type { Reply } from '../../contract/operations/index.ts';
import type { RunProgress } from '../../contract/operations/runs.ts';
import { escapeLine, formatCount, formatSection, truncateText } from '../../core/text.ts';
import { ADAPTERS } from '../adapters/index.ts';
import { hasUserHooks } from '../hook-files.ts';
import { getSkillFile, SKILL_SUMMARY } from '../skill.ts';
import type { HookContext } from './hook-context.ts';

type SessionScope = Pick<HookContext, 'call' | 'conversation' | 'root'>;

const MAX_LISTED = 5;
/** The limit of `run.list`. Every open run is read, because any of them may be the one with a step to do. */
const MAX_RUNS = 100;
/** Hashing a large worktree can take many seconds. A hook reports only a run's position, so it then uses the stored run. */
const REFRESH_TIMEOUT_MS = 250;

export async function fetchOpenRuns({ call, root }: SessionScope, session?: string): Promise<RunProgress[]> {
  const limit = session === undefined ? MAX_LISTED : MAX_RUNS;
  const { runs } = await call('run.list', { open: true, mine: true, worktree: root, session, limit, refresh: false });
  return Promise.all(runs.map(({ run_id }) => call('run.get', { run_id, refresh_timeout_ms: REFRESH_TIMEOUT_MS })));
}

export function describeCurrentStep({ run, next }: RunProgress): string {
  const position = next
    ? `is at step ${next.step.ordinal} of ${next.of}, "${escapeLine(truncateText(next.step.owned_job, 100))}"${next.is_waiting ? ', which is waiting' : ''}`
    : `is ${run.status}`;
  return `The run ${run.run_id} of ${run.flow_id} ${position}. \`heed flow run next ${run.run_id}\` has the rest.`;
}

/** One line for each ended conversation whose notices nobody inherited. The notes are not for this conversation. */
export const describeOrphans = (orphans: Reply<'session.open'>['orphans']): string[] =>
  orphans
    .slice(0, MAX_LISTED)
    .map(({ worktree, title, count }) =>
      escapeLine(
        `Heed: a conversation that has ended in ${worktree} left ${formatCount(count, 'unread notice')}, the latest being "${truncateText(title, 200)}". The next conversation to start there is given the details, unless the worktree was removed.`,
      ),
    );

/** Describes the watches and runs of a conversation that has just started or been compacted. */
export async function describeSessionState(hook: SessionScope): Promise<string[]> {
  const { call, conversation, root } = hook;
  const [{ watches }, runs, syncWarnings] = await Promise.all([
    call('session.outlook', { session: conversation.session }),
    fetchOpenRuns(hook),
    syncCheckoutAndListWarnings(call, root),
  ]);
  const watchLines = watches
    .slice(0, MAX_LISTED)
    .flatMap((watch) => truncateText(describeWatch(watch), 400).split('\n'));
  const truncationLines = watches.length > MAX_LISTED ? ['and more, which `heed watch list` shows'] : [];
  const { harness } = conversation;
  const lacksSkill = harness && hasUserHooks(harness) && !existsSync(join(root, getSkillFile(ADAPTERS[harness])));
  return [
    ...(lacksSkill ? [SKILL_SUMMARY] : []),
    formatSection('Heed is watching', [...watchLines, ...truncationLines]),
    ...runs.map(describeCurrentStep),
    ...syncWarnings.slice(0, 2),
  ];
}
