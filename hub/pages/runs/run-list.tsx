import { ListChecks } from 'lucide';
import type { Reply } from '../../../src/contract/operations/index.ts';
import type { RunRecord } from '../../../src/contract/run.ts';
import { escapeLine } from '../../../src/core/text.ts';
import {
  AsyncContent,
  EmptyState,
  Page,
  PAGE_SIZE,
  PaginatedList,
  RelativeTime,
  Tabs,
} from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useLoad, useOperation } from '../../lib/load.ts';
import { buildHref, buildHrefWithQuery, type Query } from '../../lib/router.ts';
import { getLastSegment } from '../../lib/text.ts';
import { FilterNotice } from '../procedures/filter-notice.tsx';
import { useVault } from '../procedures/vaults.tsx';
import {
  countFinishedSteps,
  findCurrentIndex,
  getStepDisplayStatus,
  RunBadge,
  STEP_STYLES,
} from './run-components.tsx';

type RunLabels = NonNullable<Reply<'run.list'>['labels']>[number];

function RunRow({ vaultId, run, labels }: { vaultId: string; run: RunRecord; labels: RunLabels | undefined }) {
  const currentIndex = findCurrentIndex(run);
  const details = [
    currentIndex >= 0 && `Step ${currentIndex + 1}: ${labels?.step_title}`,
    run.task_ref,
    labels?.worktree ? `in ${getLastSegment(labels.worktree)}` : labels?.runner,
  ];
  return (
    <li class="procedure-row">
      <a class="grow" href={buildHref(['runs', vaultId, run.run_id])}>
        {escapeLine(labels?.title ?? run.flow_id)}
        <small>{escapeLine(details.filter(Boolean).join(' · '))}</small>
      </a>
      <RunBadge run={run} />
      <span class="run-strip" aria-hidden="true">
        {run.step_states.map((state) => {
          const status = getStepDisplayStatus(run, state);
          return <i class={`${STEP_STYLES[status][0]} run-${status}`} />;
        })}
      </span>
      <span class="when">
        {countFinishedSteps(run)} of {run.step_states.length}
        <span class="visually-hidden"> steps finished</span>
      </span>
      <span class="when">
        <RelativeTime at={Date.parse(run.started)} />
      </span>
    </li>
  );
}

export function RunList({ query }: { query: Query }) {
  const { vaultId, picker } = useVault(query);
  const { flow: flow_id, cursor } = query;
  const open = query['show'] === 'open';
  const request = { vault_id: vaultId, flow_id, open, cursor, limit: PAGE_SIZE };
  const list = useOperation('run.list', { ...request, with_labels: true, refresh: false });
  // Reading the worktrees takes longer than the list. A proof that it finds stale arrives as a live update.
  useLoad([request, Boolean(list.data)], async () => list.data && callOperation('run.list', request), {
    isLive: false,
  });
  const emptyTitle =
    open || flow_id ? `No ${open ? 'open ' : ''}runs${flow_id ? ' of this procedure' : ''}` : 'No runs yet';
  const empty = (
    <EmptyState title={emptyTitle} icon={ListChecks}>
      An agent starts one with <code>heed flow run start {flow_id ?? 'FLOW_ID'}</code>.
    </EmptyState>
  );
  return (
    <Page title="Runs" subtitle="Each pass through a procedure, and what proves its steps." actions={picker}>
      <Tabs
        name="show"
        options={[
          ['', 'All'],
          ['open', 'Open'],
        ]}
      />
      {flow_id && (
        <FilterNotice clearHref={buildHrefWithQuery({ flow: undefined })}>the procedure {flow_id}</FilterNotice>
      )}
      <AsyncContent state={list}>
        {({ runs, labels, next_cursor }) => (
          <PaginatedList cursor={next_cursor} empty={empty}>
            {runs.map((run, index) => (
              <RunRow key={run.run_id} vaultId={vaultId} run={run} labels={labels?.[index]} />
            ))}
          </PaginatedList>
        )}
      </AsyncContent>
    </Page>
  );
}
