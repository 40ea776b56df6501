import type { Reply } from '../../../src/contract/operations/index.ts';
import { FLAG_DESCRIPTIONS, needsAcceptance } from '../../../src/contract/patch.ts';
import type { ReviewedChange } from '../../../src/contract/run-review.ts';
import { escapeLine, formatCount } from '../../../src/core/text.ts';
import { AsyncContent, Badge, Pager, Section } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useLoad, type LoadState } from '../../lib/load.ts';
import type { Review } from '../../lib/review.ts';
import { route } from '../../lib/router.ts';
import { DiffLine, FileDiff, FileHeading, LineCounts } from './file-diff.tsx';
import type { RunRef } from './run-components.tsx';

type DiffState = LoadState<Reply<'run.diff'> | null>;

const CURSOR_NAME = 'files';

/** Returns why the changed lines cannot be shown, if they cannot. */
function findDiffObstacle({ run, can_sign, problem }: Review): string | undefined {
  if (run.status === 'done' || run.status === 'abandoned') return 'Heed keeps no changed lines once a run has ended.';
  return can_sign ? (problem ?? undefined) : 'The changed lines are shown only to people who may sign.';
}

/** Loads the lines of exactly the change that `review` describes. The data is null if there are none to load. */
export function useDiff(reviewRef: RunRef & { step_id?: string }, review: Review): DiffState {
  const request = { ...reviewRef, revision: review.revision, cursor: route.value.query[CURSOR_NAME] };
  const hasLines = review.isRefreshed && Boolean(review.change?.file_count) && !findDiffObstacle(review);
  return useLoad([request, hasLines], async () => (hasLines ? callOperation('run.diff', request) : null), {
    isLive: false,
  });
}

function Flags({ flags }: Pick<ReviewedChange, 'flags'>) {
  return (
    <Section title="Tampering flags">
      {flags.length === 0 && <p class="muted">None.</p>}
      {flags.map((flag) => (
        <div class="diff-file">
          <p class={`callout ${needsAcceptance(flag) && !flag.is_accepted ? 'bad' : 'warn'}`}>
            <code>{escapeLine(flag.path)}</code> {FLAG_DESCRIPTIONS[flag.kind]}{' '}
            {flag.is_accepted && <Badge tone="plain">a person accepted this</Badge>}
          </p>
          {flag.lines.map((line) => (
            <DiffLine line={line} />
          ))}
        </div>
      ))}
    </Section>
  );
}

function FileSummary({ change: { files, file_count } }: { change: ReviewedChange }) {
  return (
    <ul class="rows">
      {files.map((file) => (
        <li>
          <FileHeading file={file} />
        </li>
      ))}
      {file_count > files.length && <li class="muted">And {formatCount(file_count - files.length, 'other file')}</li>}
    </ul>
  );
}

/** The run's tampering flags and changed lines. */
export function ChangeSections({ review, change, diff }: { review: Review; change: ReviewedChange; diff: DiffState }) {
  const { file_count, base, head, target, is_target_requested, is_committed } = change;
  const baseText = (
    <>
      <code>{base.slice(0, 10)}</code>
      {target && ` of ${escapeLine(target)}`}
      {is_target_requested && ', which the runner chose'}
    </>
  );
  if (file_count === 0 && change.flags.length === 0)
    return (
      <Section title="The change">
        <p class="muted">No files have changed since {baseText}.</p>
      </Section>
    );
  return (
    <>
      <Flags flags={change.flags} />
      <Section title="The change">
        <p class="muted">
          {formatCount(file_count, 'file')}, <LineCounts {...change} />, since {baseText}.{' '}
          {is_committed ? (
            <>
              Committed as <code>{head.slice(0, 10)}</code>.
            </>
          ) : (
            'Some of it is not committed.'
          )}{' '}
          {file_count > 0 && findDiffObstacle(review)}
        </p>
        <AsyncContent state={diff}>
          {(page) =>
            page ? (
              <>
                {page.files.map((file) => (
                  <FileDiff key={file.path} file={file} />
                ))}
                <Pager cursor={page.next_cursor} cursorName={CURSOR_NAME} rowCount={page.files.length} />
              </>
            ) : (
              file_count > 0 && <FileSummary change={change} />
            )
          }
        </AsyncContent>
      </Section>
    </>
  );
}
