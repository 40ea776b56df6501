import type { ComponentChildren } from 'preact';
import type { Request } from '../../../src/contract/operations/index.ts';
import type { FoundWatch } from '../../../src/contract/operations/watches.ts';
import { AsyncContent, PAGE_SIZE, PaginatedList, RelativeTime } from '../../components/index.ts';
import { useOperation } from '../../lib/load.ts';
import { buildWatchHref, formatWatchText, listAgentNotes } from './format.ts';
import { WaitBadge } from './status.tsx';

function describeLatestResult({ result_title, closed_at, last_run, status }: FoundWatch): string | null {
  if (closed_at !== null) return result_title;
  return last_run?.error ? `Last check failed: ${last_run.error}` : status;
}

function WatchRow({ watch }: { watch: FoundWatch }) {
  const { flow_id, summary, wait_status, agent_name, opened_at, closed_at } = watch;
  const notes = listAgentNotes(watch.notes);
  const result = describeLatestResult(watch);
  return (
    <li class="entry">
      <span class="entry-status">
        <WaitBadge status={wait_status} />
      </span>
      <div class="entry-text">
        <a class="entry-link" href={buildWatchHref(flow_id)}>
          {formatWatchText(summary)}
        </a>
        {result && <p>{formatWatchText(result)}</p>}
        {notes.length > 0 && <p>Note: {notes.join(' · ')}</p>}
      </div>
      <span class="entry-owner" title={agent_name}>
        {agent_name}
      </span>
      <span class="when entry-time">
        {closed_at === null && 'set '}
        <RelativeTime at={closed_at ?? opened_at} />
      </span>
    </li>
  );
}

export function WatchList({ request, empty }: { request: Request<'flow.search'>; empty: ComponentChildren }) {
  const state = useOperation('flow.search', { ...request, limit: PAGE_SIZE }, { keepsPreviousData: true });
  return (
    <AsyncContent state={state}>
      {({ flows, next_cursor }) => (
        <PaginatedList cursor={next_cursor} empty={empty}>
          {flows.map((watch) => (
            <WatchRow key={watch.flow_id} watch={watch} />
          ))}
        </PaginatedList>
      )}
    </AsyncContent>
  );
}
