// A report is published in a pull request, so it holds no secret, no absolute path and no personal procedure's text.
import { homedir } from 'node:os';
import type { Reply } from '../../contract/operations/index.ts';
import { describePatchSize, FLAG_DESCRIPTIONS, needsAcceptance, type PatchSummary } from '../../contract/patch.ts';
import { REPORT_SCHEMA, type ReportRecord } from '../../contract/report.ts';
import type { Scalars, StepState } from '../../contract/run.ts';
import { redactSecrets } from '../../core/secret-patterns.ts';
import { escapeLine, formatCount, truncateText } from '../../core/text.ts';
import { describeTarget } from '../change/base.ts';
import { findBindings } from '../format/bindings.ts';
import { formatReportRecord } from '../format/report-record.ts';
import { listProofDetails } from './proof-details.ts';
import { selectShippedPatch } from './run-change.ts';
import { listRunSteps, type Run, type RunStep } from './run.ts';
import { createCodeDelimiter } from '../format/markdown-text.ts';

/** GitHub refuses a description of more than 65,536 characters. */
const MAX_STEPS_LENGTH = 30_000;
const MAX_LISTED_FLAGS = 40;
const MAX_TEXT_LENGTH = 300;

/** A quoted path may contain spaces. The slashes of a URL follow a colon, a slash or its host. */
const ABSOLUTE_PATH_PATTERN = /(?<=')~?\/[^']+(?=')|(?<=")~?\/[^"]+(?=")|(?<![\w./~)\]}*-]|:(?=\/\/))~?\/[^\s'",;)]+/g;

function removePrivateText({ row: { worktree } }: Run, text: string): string {
  const relativeText = worktree ? text.replaceAll(`${worktree}/`, '').replaceAll(worktree, '.') : text;
  const homeText = homedir().length > 1 ? relativeText.replaceAll(`${homedir()}/`, '~/') : relativeText;
  return redactSecrets(homeText)
    .replace(/file:\/\/\S*/g, '[path]')
    .replace(ABSOLUTE_PATH_PATTERN, '[path]');
}

/** In a code span, a forge renders no markup, mentions nobody and links no issue. */
function formatCodeSpan(run: Run, text: string): string {
  const line = escapeLine(truncateText(removePrivateText(run, text.toWellFormed()), MAX_TEXT_LENGTH))
    // GitLab closes an issue that a description names, even in a code span.
    .replace(/(?<=\b(?:clos|fix|resolv|implement)\w*:?) +(?=(?:issues? +)?\S*[#/]\d)/gi, '\u00a0');
  const fence = createCodeDelimiter(line, 1);
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `\`${line}\``;
}

function formatStatus({ status, proof, stale, waiting }: StepState): string {
  if (status === 'done') return `done, **${proof ?? 'not verified'}**`;
  if (stale || status === 'skipped') return `**${stale ? 'stale' : status}**`;
  return waiting ? 'waiting' : 'not done';
}

function formatStep(runStep: RunStep, includesDetails: boolean): string {
  const { run, step, state } = runStep;
  if (run.record.scope === 'personal') return `${step.ordinal}. ${formatStatus(state)}`;
  const reasons = (state.status === 'skipped' || state.stale) && state.reason ? [state.reason] : [];
  const proofDetails = state.status === 'done' && includesDetails ? listProofDetails(runStep) : [];
  return [
    `${step.ordinal}. ${formatCodeSpan(run, truncateText(step.owned_job, 80))}: ${formatStatus(state)}`,
    ...[...reasons, ...proofDetails].filter((line) => line.trim()).map((line) => `     - ${formatCodeSpan(run, line)}`),
  ].join('\n');
}

function formatSteps(run: Run): string {
  const formatAll = (includesDetails: boolean): string =>
    listRunSteps(run)
      .map((runStep) => formatStep(runStep, includesDetails))
      .join('\n');
  const detailedText = formatAll(true);
  return detailedText.length <= MAX_STEPS_LENGTH ? detailedText : formatAll(false);
}

function formatFlags(run: Run, { flags }: PatchSummary): string {
  if (flags.length === 0) return 'No tampering flags.';
  const lines = flags.slice(0, MAX_LISTED_FLAGS).map((flag) => {
    const isAccepted = run.context.acceptedFlags?.includes(flag.id);
    const decision = needsAcceptance(flag) ? (isAccepted ? ' (accepted in Heed)' : ' (**not accepted**)') : '';
    return `- ${formatCodeSpan(run, flag.path)} ${FLAG_DESCRIPTIONS[flag.kind]}${decision}`;
  });
  const omittedCount = flags.length - lines.length;
  return [
    'Tampering flags:',
    '',
    ...lines,
    ...(omittedCount > 0 ? [`- ${formatCount(omittedCount, 'other flag')}`] : []),
  ].join('\n');
}

/** Keeps only the values that a replay needs, and that can be published. */
function selectReplayedValues(run: Run, prefix: string, values: Scalars = {}): Scalars {
  const sources = run.steps.flatMap(({ verification: { check } }) =>
    findBindings({ command: check?.command, path: check?.changed && check.path }).map(({ from }) => from),
  );
  const isPublic = (text: string): boolean => run.record.scope !== 'personal' && removePrivateText(run, text) === text;
  return Object.fromEntries(
    Object.entries(values).filter(([name, value]) => sources.includes(prefix + name) && isPublic(String(value))),
  );
}

function buildRecord(run: Run, patch: PatchSummary | undefined): ReportRecord {
  const { run_id, flow_id, flow_version, scope, inputs, step_states } = run.record;
  return {
    schema: REPORT_SCHEMA,
    run_id,
    flow_id: scope === 'personal' ? null : flow_id,
    flow_version,
    patch: patch?.id ?? null,
    inputs: selectReplayedValues(run, 'flow.inputs.', inputs),
    steps: step_states.map(({ step_id, status, proof, stale, outputs }) => {
      const replayedOutputs = selectReplayedValues(run, `${step_id}.outputs.`, outputs);
      return { status, proof, stale, ...(Object.keys(replayedOutputs).length > 0 && { outputs: replayedOutputs }) };
    }),
  };
}

/** A finished run's report is about the change as it was when the run finished. */
export function buildRunReport(run: Run): Reply<'run.report'> {
  const { run_id, flow_id, flow_version, scope, status } = run.record;
  const { change, base } = run.context;
  const patch = change && selectShippedPatch(change);
  const record = buildRecord(run, patch);
  const chosenTarget = base?.isRequested
    ? ` of ${formatCodeSpan(run, describeTarget(base) ?? '')}, which the runner chose`
    : '';
  const subject =
    patch &&
    ` The change is patch \`${patch.id.slice(0, 12)}\`: ${describePatchSize(patch)} since \`${base?.commit.slice(0, 10)}\`${chosenTarget}.`;
  const paragraphs = [
    `### Heed: ${scope === 'personal' ? 'a personal procedure' : `\`${flow_id}\``} ${flow_version}`,
    `Run \`${run_id}\` is ${status === 'done' || status === 'abandoned' ? status : 'open'}.${subject ?? ''}`,
    formatSteps(run),
    patch ? formatFlags(run, patch) : 'Heed could not compare the change with a base commit.',
    "Observed: Heed saw it. Attested: it rests on an agent's word. Reviewed: a person signed.",
    formatReportRecord(record),
  ];
  return { markdown: paragraphs.join('\n\n'), record };
}
