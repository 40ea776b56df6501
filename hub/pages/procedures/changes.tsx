import { diffWordsWithSpace } from 'diff';
import type { ProcedureChange } from '../../../src/contract/procedure-change.ts';
import { escapeControlCharacters } from '../../../src/core/text.ts';
import { Badge } from '../../components/index.ts';
import { describeField } from './describe-field.ts';

const MAX_EDIT_LENGTH = 200;
const BUMP_TONES = { major: 'bad', minor: 'warn', patch: 'plain' } as const;

type Segment = string | { removed: string; added: string };

/** Joins the changes that only whitespace separates, so that a replaced phrase reads as one. */
function listSegments(before: string, after: string): Segment[] {
  const parts = diffWordsWithSpace(before, after, { maxEditLength: MAX_EDIT_LENGTH });
  if (!parts) return [{ removed: before, added: after }];
  const segments: Segment[] = [];
  for (const [index, { added, removed, value }] of parts.entries()) {
    const previous = segments.at(-1);
    const isInnerSpace = value.trim() === '' && typeof previous === 'object' && index < parts.length - 1;
    const change = { removed: added ? '' : value, added: removed ? '' : value };
    if (!added && !removed && !isInnerSpace) segments.push(value);
    else if (typeof previous !== 'object') segments.push(change);
    else segments.splice(-1, 1, { removed: previous.removed + change.removed, added: previous.added + change.added });
  }
  return segments;
}

function WordDiff({ before, after }: ProcedureChange['fields'][number]) {
  return (
    <>
      {listSegments(before ?? '', after ?? '').map((segment) =>
        typeof segment === 'string' ? (
          escapeControlCharacters(segment)
        ) : (
          <>
            {segment.removed && <del>{escapeControlCharacters(segment.removed)}</del>}
            {segment.added && <ins>{escapeControlCharacters(segment.added)}</ins>}
          </>
        ),
      )}
    </>
  );
}

/** With `isNew` there is no previous version, so the fields are rendered without a diff. */
export function ChangeList({ changes, isNew = false }: { changes: ProcedureChange[]; isNew?: boolean }) {
  return (
    <>
      {changes.map(({ ordinal, title, why, bump, fields }) => (
        <div class="card">
          <p class="card-head">
            <strong>{ordinal === null ? 'The procedure' : `Step ${ordinal}: ${title}`}</strong>
            {!isNew && (
              <Badge tone={BUMP_TONES[bump]}>
                {why} · {bump}
              </Badge>
            )}
          </p>
          <dl>
            {fields.map(describeField).map((field) => (
              <>
                <dt>{field.field}</dt>
                <dd>{isNew ? escapeControlCharacters(field.after ?? '') : <WordDiff {...field} />}</dd>
              </>
            ))}
          </dl>
        </div>
      ))}
    </>
  );
}
