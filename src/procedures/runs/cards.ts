import { describeStepState } from '../../contract/describe-run.ts';
import { describeFlag, describePatchSize, type PatchSummary } from '../../contract/patch.ts';
import type { Scalars } from '../../contract/run.ts';
import { escapeLine, formatCount, formatSection, truncateText } from '../../core/text.ts';
import type { Reader } from '../../store/store.ts';
import { describeTarget } from '../change/base.ts';
import { isRedStep } from '../format/check-kinds.ts';
import type { RunReference, StepApprovalRequest } from '../format/tray-items.ts';
import { listProofDetails } from './proof-details.ts';
import { computeRevision, selectRequestPatch } from './run-change.ts';
import { findAbandonReason, loadRun } from './run-rows.ts';
import { findPullLink, getStepById, listRunSteps, type Run, type RunStep } from './run.ts';

const MAX_INSTRUCTION_LENGTH = 2000;

const formatValues = (values: Scalars = {}): string[] =>
  Object.entries(values).map(([name, value]) => `${name}: ${value}`);

const indentLines = (lines: string[]): string[] => lines.map((line) => `    ${line}`);

const listStepLines = (runSteps: RunStep[]): string[] =>
  runSteps.flatMap((runStep) => [
    `${runStep.step.ordinal}. ${truncateText(runStep.step.owned_job, 60)}: ${describeStepState(runStep.state)}`,
    ...indentLines(listProofDetails(runStep)),
  ]);

function listChangeLines({ context: { base, change } }: Run, patch: PatchSummary): string[] {
  const target = base && describeTarget(base);
  const origin = target ? ` of ${target}${base.isRequested ? ', which the runner chose' : ''}` : '';
  const omittedCount = patch.fileCount - patch.files.length;
  return [
    `${describePatchSize(patch)}, since ${base?.commit.slice(0, 10)}${origin}`,
    ...patch.files.map(({ path, status, addedCount, removedCount }) => {
      return `${status} ${path.toWellFormed()} (+${addedCount} -${removedCount})`;
    }),
    ...(omittedCount > 0 ? [`and ${formatCount(omittedCount, 'other file')}`] : []),
    ...(patch === change?.working && change.committed ? ['Some of it is not committed.'] : []),
  ];
}

function formatChangeSections({ run, step, state }: RunStep): string[] {
  const { change, acceptedFlags = [] } = run.context;
  const patch = change && selectRequestPatch(change, state);
  if (!patch || (patch.fileCount === 0 && !state.tied?.patch)) return [];
  const flagLines = patch.flags.flatMap((flag) => [
    `${describeFlag(flag)}${acceptedFlags.includes(flag.id) ? ' (a person accepted this)' : ''}`,
    ...indentLines(flag.diff),
  ]);
  const inlineTests = isRedStep(step) ? patch.inlineTests : [];
  return [
    formatSection('The change', listChangeLines(run, patch)),
    formatSection('Look at these', flagLines),
    formatSection(
      'Tests inside source files',
      inlineTests.flatMap(({ path, diff }) => [path.toWellFormed(), ...indentLines(diff)]),
    ),
  ];
}

export async function buildStepCard(db: Reader, request: StepApprovalRequest) {
  const run = await loadRun(db, request.run_id);
  const runStep = getStepById(run, String(request.ordinal));
  const { step, state } = runStep;
  const head = state.tied?.head ?? (state.tied?.patch?.of === 'commit' ? run.context.change?.head : undefined);
  const isCommandResult = request.for === 'sign_off' && step.verification.check?.command !== undefined;
  const title = `${request.for === 'skip' ? 'Skip' : 'Sign off'} step ${step.ordinal} of ${run.record.flow_id}: ${escapeLine(truncateText(step.owned_job, 80))}`;
  const paragraphs = [
    `Run ${request.run_id}, version ${run.record.flow_version}${head ? `, at commit ${head.slice(0, 10)}` : ''}`,
    formatSection('Pull request', [findPullLink(run) ?? []].flat()),
    formatSection('The step', truncateText(step.instruction.trim(), MAX_INSTRUCTION_LENGTH).split('\n')),
    formatSection('It is done when', [step.verification.description]),
    formatSection(isCommandResult ? 'Why you are asked' : 'The agent says', [
      ...(state.reason ? [state.reason] : []),
      ...(isCommandResult ? listProofDetails(runStep) : state.evidence_ref ? [`evidence: ${state.evidence_ref}`] : []),
      ...formatValues(state.outputs),
    ]),
    formatSection('Inputs', formatValues(run.record.inputs)),
    formatSection('Earlier steps', listStepLines(listRunSteps(run).slice(0, request.ordinal - 1))),
    ...formatChangeSections(runStep),
  ];
  const { change } = run.context;
  const revision = computeRevision(change && selectRequestPatch(change, state));
  return { title, text: paragraphs.filter(Boolean).join('\n\n'), revision };
}

export async function buildAbandonCard(db: Reader, { run_id }: RunReference) {
  const run = await loadRun(db, run_id);
  const paragraphs = [
    `Run ${run_id}, version ${run.record.flow_version}. Deciding this item only removes it from the tray.`,
    formatSection('The agent says', [(await findAbandonReason(db, run_id)) ?? []].flat()),
    formatSection('Steps', listStepLines(listRunSteps(run))),
  ];
  return { title: `An agent abandoned a run of ${run.record.flow_id}`, text: paragraphs.filter(Boolean).join('\n\n') };
}
