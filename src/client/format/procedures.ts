import type { Reply } from '../../contract/operations/index.ts';
import { truncateText, escapeLine, formatBlockquote } from '../../core/text.ts';
import { renderProcedure, STEP_FIELDS, type TextEscaper } from '../../procedures/format/projection/step-text.ts';

/** A value of several lines is quoted line by line, so that its code keeps its line breaks. */
const escapeValue = (text: string, indent: string): string =>
  text.trim().includes('\n') ? `\n${formatBlockquote(text.trimEnd(), indent)}` : ` ${escapeLine(text.trim())}`;

/** Escapes text for a terminal or a tool result. Authored lines are quoted, so they cannot imitate Heed's output. */
export const TERMINAL_ESCAPER: TextEscaper = {
  escapeBlock: (text) => formatBlockquote(text),
  escapeLine,
  escapeFieldValue: (value) =>
    typeof value === 'string'
      ? escapeValue(value, '  ')
      : value.map((entry) => `\n  -${escapeValue(entry, '    ')}`).join(''),
};

export function describeProcedure(reply: Reply<'procedure.get'>): string {
  const { flow_id, version, scope, tags } = reply.flow;
  const metadata = escapeLine(
    [`${flow_id} ${version}`, `${scope} scope`, `state ${reply.state_id}`, ...tags.map((tag) => `#${tag}`)].join(', '),
  );
  return renderProcedure(reply, STEP_FIELDS, TERMINAL_ESCAPER, [metadata]);
}

export function describeProcedures({ flows, next_cursor }: Reply<'procedure.list'>): string {
  const width = Math.max(0, ...flows.map((flow) => flow.flow_id.length));
  const rows = flows.map(
    ({ flow_id, version, scope, title }) =>
      `${flow_id.padEnd(width)}  ${version.padEnd(7)}  ${scope.padEnd(8)}  ${escapeLine(truncateText(title, 100))}`,
  );
  return (
    [...rows, ...(next_cursor ? [`There are more, after the cursor ${next_cursor}.`] : [])].join('\n') ||
    'No procedures.'
  );
}
