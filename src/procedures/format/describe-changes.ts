import type { ProcedureChange } from '../../contract/procedure-change.ts';
import { truncateText, escapeControlCharacters, escapeLine } from '../../core/text.ts';
import { computeFullLineDiff } from '../../core/line-diff.ts';

function describeField({ field, before, after }: ProcedureChange['fields'][number]): string[] {
  const lines = computeFullLineDiff(escapeControlCharacters(before ?? ''), escapeControlCharacters(after ?? ''));
  return lines.length === 1
    ? [`  ${lines[0]?.slice(0, 2)}${field}: ${lines[0]?.slice(2)}`]
    : [`    ${field}`, ...lines.map((line) => `    ${line}`)];
}

/** Formats a per-step diff for a terminal. Every line of authored text is prefixed with + or -. */
export function describeChanges(changes: ProcedureChange[], withBumps = true): string {
  const descriptions = changes.map(({ kind, ordinal, title, why, bump, fields }) => {
    const subject = ordinal === null ? 'The procedure' : `Step ${ordinal}, "${escapeLine(truncateText(title, 80))}"`;
    const heading = withBumps ? `${subject} ${why} (${bump})` : subject;
    return [heading, ...(kind === 'removed' ? [] : fields.flatMap(describeField))].join('\n');
  });
  return descriptions.join('\n\n') || 'The steps and their wording are the same.';
}
