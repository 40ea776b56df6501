import { GitCompare } from 'lucide';
import { escapeLine } from '../../../src/core/text.ts';
import {
  AsyncContent,
  CodeBlock,
  CopyButton,
  EmptyState,
  HistoryRow,
  PAGE_SIZE,
  PaginatedList,
} from '../../components/index.ts';
import { useOperation } from '../../lib/load.ts';
import type { Review } from '../../lib/review.ts';
import { route } from '../../lib/router.ts';
import { DownloadButton } from '../procedures/download-button.tsx';
import { ChangeSections, useDiff } from './change.tsx';
import { PointerLink, type RunRef } from './run-components.tsx';

export interface RunTabProps {
  runRef: RunRef;
  review: Review;
}

export function ChangeTab({ runRef, review }: RunTabProps) {
  const diff = useDiff(runRef, review);
  // The stored change may be absent or old, since a run without proofs does not record each edit.
  if (!review.isRefreshed) return <p class="loading">Loading…</p>;
  if (review.change) return <ChangeSections review={review} change={review.change} diff={diff} />;
  return (
    <EmptyState title="No change is recorded" icon={GitCompare}>
      Heed compares a run's files with its base commit only in a git repository.
    </EmptyState>
  );
}

export function HistoryTab({ runRef }: RunTabProps) {
  const history = useOperation('run.history', { ...runRef, cursor: route.value.query['cursor'], limit: PAGE_SIZE });
  return (
    <div class="run-history">
      <AsyncContent state={history}>
        {({ entries, next_cursor }) => (
          <PaginatedList cursor={next_cursor} empty={null}>
            {entries.map(({ at, actor, action, ordinal, detail }) => (
              <HistoryRow actor={actor} at={at}>
                {ordinal ? `Step ${ordinal}: ` : 'Run '}
                {action}{' '}
                <span class="muted">
                  {detail && (/^\w+:\S+$/.test(detail) ? <PointerLink pointer={detail} /> : escapeLine(detail))}
                </span>
              </HistoryRow>
            ))}
          </PaginatedList>
        )}
      </AsyncContent>
    </div>
  );
}

export function ReportTab({ runRef }: RunTabProps) {
  return (
    <AsyncContent state={useOperation('run.report', runRef)}>
      {({ markdown }) => (
        <>
          <div class="section-head">
            <p class="muted">Markdown for the pull request's description.</p>
            <div class="actions">
              <CopyButton text={markdown} />
              <DownloadButton fileName={`${runRef.run_id}.md`} loadText={() => markdown} />
            </div>
          </div>
          <CodeBlock text={markdown} />
        </>
      )}
    </AsyncContent>
  );
}
