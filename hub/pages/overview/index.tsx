import { CircleCheck } from 'lucide';
import type { Reply } from '../../../src/contract/operations/index.ts';
import { AsyncContent, Icon, Page } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useLoad } from '../../lib/load.ts';
import type { PageProps, Query } from '../../lib/router.ts';
import { TrayRefresh } from '../tray/refresh.ts';
import { Conversations } from './conversations.tsx';
import { Decisions } from './decisions.tsx';
import { Problems } from './problems.tsx';
import { Timeline } from './timeline.tsx';

const MAX_DECISIONS = 6;
/** More problems are loaded than the collapsed list shows, because each conversation's row names its own. */
const PROBLEM_LIMITS = { collapsed: 50, expanded: 200 };

/** One load, so that the sections appear together and describe the same moment. */
async function loadOverview({ cursor, problems: problemView }: Query) {
  const [tray, { count: decisionCount }, problems, activity] = await Promise.all([
    callOperation('tray.list', { limit: MAX_DECISIONS, refresh: false }),
    callOperation('tray.count', {}),
    callOperation('overview.problems', { limit: PROBLEM_LIMITS[problemView === 'all' ? 'expanded' : 'collapsed'] }),
    callOperation('overview.conversations', { cursor }),
  ]);
  return { decisions: tray.items, decisionCount, problems, activity };
}

/** Omits `as_of`, so that an unchanged timeline is not rendered again. */
async function loadTimeline() {
  const { waits, is_truncated } = await callOperation('overview.timeline', {});
  return { waits, is_truncated };
}

const AllClear = () => (
  <p class="callout good overview-clear">
    <Icon icon={CircleCheck} /> Nothing needs you. No decision is waiting, and nothing has failed or stalled.
  </p>
);

function describeActivity({ agents, next_cursor }: Reply<'overview.conversations'>): string | undefined {
  const states = agents.flatMap(({ conversations }) => conversations.flatMap((row) => (row.session ? row.state : [])));
  const counts = (['working', 'waiting', 'idle'] as const).flatMap((state) => {
    const count = states.filter((other) => other === state).length;
    return count > 0 ? `${count} ${state}` : [];
  });
  return counts.length > 0 && !next_cursor ? counts.join(' · ') : undefined;
}

export default function OverviewPage({ query }: PageProps) {
  const state = useLoad(query, () => loadOverview(query), { keepsPreviousData: true });
  const timelineState = useLoad('timeline', loadTimeline);
  return (
    <Page title="Overview">
      <AsyncContent state={state}>
        {({ decisions, decisionCount, problems, activity }) => (
          <>
            {decisionCount + problems.total === 0 ? (
              <AllClear />
            ) : (
              <div class="overview-attention">
                {problems.total > 0 && <Problems {...problems} isExpanded={query['problems'] === 'all'} />}
                {decisionCount > 0 && <Decisions items={decisions} total={decisionCount} />}
              </div>
            )}
            <Conversations
              {...activity}
              summary={query['cursor'] ? undefined : describeActivity(activity)}
              problems={problems.problems}
            />
            <AsyncContent state={timelineState}>{(timeline) => <Timeline {...timeline} />}</AsyncContent>
            {decisionCount > 0 && <TrayRefresh request={{ limit: MAX_DECISIONS }} />}
          </>
        )}
      </AsyncContent>
    </Page>
  );
}
