import type { SummaryParagraph } from '../../../contract/operations/bounds.ts';
import { deduplicateValues } from '../../../core/collections.ts';
import { escapeLine } from '../../../core/text.ts';
import { ADAPTERS } from '../../../harnesses/adapters/index.ts';
import { SHARED_DIRECTORY } from '../../../procedures/format/projection/targets.ts';
import { describeEdit } from '../harness/connect.ts';
import type { InitPlan } from './init-plan.ts';

/** Matches the words that fit in 80 columns after a bullet, or one longer word. */
const LINE_PATTERN = /\S(?:.{0,76}\S)?(?= |$)|\S+/gu;

const MAX_LINE_COUNT = 25;
const COLUMN_COUNT = 80;

/** Joins the first of `values` that fit in `maxLength` characters, and counts the remainder. */
function formatValues(values: string[], maxLength: number): string {
  let length = 0;
  const listedValues = values.filter((value) => (length += value.length + ', '.length) <= maxLength);
  const omittedCount = values.length - listedValues.length;
  return [...listedValues, ...(omittedCount > 0 ? [`[${omittedCount} not shown]`] : [])].join(', ');
}

/** Escapes and indents a paragraph, so that a path in it cannot forge another item. */
function formatItem({ text, values }: SummaryParagraph, maxListLength = Infinity): string {
  const line = escapeLine(values ? `${text} ${formatValues(values, maxListLength)}` : text);
  return `- ${line.match(LINE_PATTERN)?.join('\n  ')}`;
}

const countTerminalLines = (text: string): number =>
  text.split('\n').reduce((count, line) => count + Math.ceil(line.length / COLUMN_COUNT), 0);

function describeVault({ vault, testCommand }: InitPlan): SummaryParagraph[] {
  if (!vault) return [];
  const { hasStarters, exportsStarters } = vault;
  const destination = exportsStarters ? `, written to ${SHARED_DIRECTORY}` : '';
  const starters = hasStarters ? ` It gets the starters${destination}.` : '';
  return [
    {
      text: `Its agent may run procedures, with tests as proof.${starters} Test command: ${testCommand || 'none'} (--test-command sets it).`,
    },
  ];
}

function describeHarnesses({ harnesses, project }: InitPlan): SummaryParagraph[] {
  if (!harnesses) return [];
  const { root, connections } = harnesses;
  if (connections.length === 0) return [];
  const titles = connections.map(({ harness }) => ADAPTERS[harness].title).join(', ');
  const files = deduplicateValues(connections.flatMap(({ edits }) => edits.map(({ name }) => name)));
  const location = root === project ? '' : ' of this worktree';
  return [
    { text: `It connects ${titles}, and pre-approves Heed's tools. These files${location} change:`, values: files },
  ];
}

function describeGithubToken({ githubToken }: InitPlan): SummaryParagraph[] {
  if (!githubToken) return [];
  return [{ text: `It stores your ${githubToken.source}, and uses it only to read ${githubToken.repo}.` }];
}

const listLocalChanges = (plan: InitPlan): SummaryParagraph[] => [
  ...describeVault(plan),
  ...describeHarnesses(plan),
  ...describeGithubToken(plan),
];

/** Shortens the longest lists, and never the text that introduces one, until the summary has `MAX_LINE_COUNT` lines. */
export function formatInitSummary(plan: InitPlan): string {
  const paragraphs = [...plan.card.summary, ...listLocalChanges(plan)];
  for (let maxListLength = MAX_LINE_COUNT * COLUMN_COUNT; ; maxListLength -= COLUMN_COUNT / 4) {
    const summary = [
      `Project: ${escapeLine(plan.project)}`,
      ...paragraphs.map((paragraph) => formatItem(paragraph, maxListLength)),
      '`heed init --verbose` shows every grant and every changed line.',
    ].join('\n');
    if (maxListLength <= 0 || countTerminalLines(summary) <= MAX_LINE_COUNT) return summary;
  }
}

export function formatInitDetails(plan: InitPlan): string {
  const edits = plan.harnesses?.connections.flatMap((connection) => connection.edits) ?? [];
  const sections = [
    plan.card.text,
    ...deduplicateValues(edits.map(describeEdit)),
    listLocalChanges(plan)
      .map((paragraph) => formatItem(paragraph))
      .join('\n'),
  ];
  return sections.filter(Boolean).join('\n\n');
}
