import { escapeControlCharacters, escapeLine } from '../../../src/core/text.ts';
import type { ProcedureCardDetail } from '../../../src/procedures/format/tray-items.ts';
import { Pager, Section, slicePage } from '../../components/index.ts';
import { ChangeList } from '../procedures/changes.tsx';

export const isOutdated = ({ parts }: ProcedureCardDetail): boolean => parts.some(({ outdated }) => outdated);

export function ProcedureCard({ detail }: { detail: ProcedureCardDetail }) {
  const { rows: parts, nextCursor } = slicePage(detail.parts);
  return (
    <>
      {isOutdated(detail) && (
        <p class="callout bad">
          {detail.parts.length > 1 ? 'A procedure' : 'The procedure'} has changed since this was proposed, so it can
          only be rejected. Its author can then propose it again.
        </p>
      )}
      <Section title="Why">
        <p class="words">{escapeControlCharacters(detail.intent)}</p>
      </Section>
      {parts.map(({ title, scope, changes, references, warnings, is_new }) => (
        <Section title={`${detail.parts.length > 1 ? title : 'What it changes'} (${scope} scope)`}>
          {warnings.map((warning) => (
            <p class="callout warn">{escapeLine(warning)}</p>
          ))}
          <ChangeList changes={changes} isNew={is_new} />
          {references.length > 0 && (
            <div class="card">
              <strong>Tools and commands that it refers to</strong>
              <ul class="lines">
                {references.map((line) => (
                  <li>{escapeLine(line)}</li>
                ))}
              </ul>
            </div>
          )}
        </Section>
      ))}
      <Pager cursor={nextCursor} rowCount={parts.length} />
    </>
  );
}
