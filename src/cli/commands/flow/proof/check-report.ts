import { relative } from 'node:path';
import { describeFlag, needsAcceptance, type Patch } from '../../../../contract/patch.ts';
import type { Bundle, Step } from '../../../../contract/procedure.ts';
import { createReadRefusal } from '../../../../contract/read-refusal.ts';
import type { ReportRecord } from '../../../../contract/report.ts';
import { createVerificationError } from '../../../../contract/verification-error.ts';
import { getErrorMessage } from '../../../../core/errors.ts';
import { decodeFile, readBoundedFile, readBoundedStdin } from '../../../../core/files.ts';
import { tryResolvePath, toAbsolutePath } from '../../../../core/paths.ts';
import { escapeLine, formatCount, truncateText } from '../../../../core/text.ts';
import { listCommittedChanges } from '../../../../procedures/change/changed-files.ts';
import { getTestRules, readPatch } from '../../../../procedures/change/patch.ts';
import { dependsOnCi } from '../../../../procedures/format/check-kinds.ts';
import { parseReportRecords } from '../../../../procedures/format/report-record.ts';
import { EXIT_CODES, printResult, type CommonOptions } from '../../../terminal/output.ts';
import { assertCheckoutClean, openCheckout, readProcedureAtTarget } from './read-checkout.ts';
import { replayStep, type ClaimFinding } from './replay.ts';

/** GitLab's limit on a description, at four bytes a character. */
const MAX_REPORT_BYTES = 4 * 1024 * 1024;

export interface CheckOptions extends CommonOptions {
  report: string;
  require: string;
  base: string;
  replay?: boolean;
  setup?: string;
  acceptFlagged?: boolean;
}

type Claim = ClaimFinding & { subject: string; diff?: string[] };

async function readReportText(path: string): Promise<string> {
  try {
    return decodeFile(
      path === '-' ? await readBoundedStdin(MAX_REPORT_BYTES) : readBoundedFile(path, MAX_REPORT_BYTES),
      path,
    );
  } catch (error) {
    throw createReadRefusal(error, `The report cannot be read: ${getErrorMessage(error)}`);
  }
}

/** A description may keep the reports of earlier pushes, so the last one for this patch is used. */
function selectRecord(records: ReportRecord[], { flow, steps }: Bundle, patch: Patch): ReportRecord {
  const hint = "Put the output of `heed flow run report` in the pull request's description.";
  const ownRecords = records.filter(({ flow_id }) => flow_id === flow.flow_id);
  const record = ownRecords.findLast((candidate) => candidate.patch === patch.id);
  if (ownRecords.length === 0) throw createVerificationError(`There is no report of a run of ${flow.flow_id}. ${hint}`);
  if (!record)
    throw createVerificationError(
      `The report is for the patch ${ownRecords.at(-1)?.patch?.slice(0, 12) ?? 'of no repository'}, and this change is ${patch.id.slice(0, 12)}. Prove the steps on this change. ${hint}`,
    );
  if (record.flow_version !== flow.version || record.steps.length !== steps.length)
    throw createVerificationError(
      `The report is for version ${record.flow_version} of ${flow.flow_id}, with ${formatCount(record.steps.length, 'step')}. The base has version ${flow.version}, with ${steps.length}.`,
    );
  return record;
}

const describeStep = ({ ordinal, owned_job }: Step): string => `step ${ordinal}, ${truncateText(owned_job, 60)}`;

function readStepClaim(record: ReportRecord, step: Step): ClaimFinding {
  const { status, proof, stale } = record.steps[step.ordinal - 1] ?? { status: 'pending' };
  if (status === 'skipped') return { result: 'flagged', text: 'the report says that it was skipped' };
  if (status !== 'done' || stale)
    return { result: 'failed', text: `it is ${stale ? 'stale' : status.replace('_', ' ')}` };
  if (!proof && step.verification.evidence_required) return { result: 'failed', text: 'it has no proof' };
  return { result: 'read', text: `the report says done, ${proof ?? 'not verified'}` };
}

const listFlagClaims = ({ flags }: Patch): Claim[] =>
  flags.map((flag) => ({
    subject: 'the change',
    text: describeFlag(flag),
    ...(needsAcceptance(flag) ? { result: 'flagged', diff: flag.diff } : { result: 'noted' }),
  }));

function formatClaims(claims: Claim[], { replay }: CheckOptions, isPassed: boolean): string {
  // A runner reads a line that starts with `::` as a command, so each line starts with Heed's own word.
  const lines = claims.flatMap(({ result, subject, text, diff = [] }) => [
    `${result.padEnd(9)} ${escapeLine(`${subject}: ${text}`)}`,
    ...diff.map((line) => `        | ${escapeLine(line)}`),
  ]);
  const verdict = isPassed
    ? `The report holds.${replay ? '' : ' Its steps were only read. --replay repeats them.'}`
    : `The report does not hold.${claims.some(({ result }) => result === 'flagged') ? ' A maintainer who has read the flagged parts can accept them, which sets --accept-flagged.' : ''}`;
  return [...lines, verdict].join('\n').replaceAll('##[', '#\\#[');
}

export async function checkReport(options: CheckOptions): Promise<void> {
  const records = parseReportRecords(await readReportText(options.report));
  const checkout = await openCheckout(options.base);
  const { repository, mergeBase, head } = checkout;
  const bundle = await readProcedureAtTarget(checkout, options.require);
  const files = await listCommittedChanges(repository, mergeBase, head);
  const patch = await readPatch(repository, mergeBase, files, getTestRules(bundle.steps));
  const record = selectRecord(records, bundle, patch);
  const firstCiIndex = bundle.steps.findIndex(dependsOnCi);
  const requiredSteps = firstCiIndex < 0 ? bundle.steps : bundle.steps.slice(0, firstCiIndex);

  const applyAcceptance = (claim: Claim): Claim =>
    claim.result === 'flagged' && options.acceptFlagged ? { ...claim, result: 'accepted' } : claim;
  const stepClaims = requiredSteps.map((step) =>
    applyAcceptance({ subject: describeStep(step), ...readStepClaim(record, step) }),
  );
  const flagClaims = options.replay ? listFlagClaims(patch).map(applyAcceptance) : [];
  const hasFailure = (): boolean =>
    [...flagClaims, ...stepClaims].some(({ result }) => result === 'failed' || result === 'flagged');
  if (options.replay) {
    const reportPath = tryResolvePath(toAbsolutePath(process.cwd(), options.report))?.path;
    await assertCheckoutClean(checkout, reportPath && relative(repository.directory, reportPath));
    const output = options.json ? process.stderr : process.stdout;
    const context = {
      checkout,
      bundle,
      record,
      patch,
      isolation: { root: repository.directory, setup: options.setup, output },
    };
    for (const [index, step] of requiredSteps.entries()) {
      const finding = !hasFailure() && stepClaims[index]?.result === 'read' && (await replayStep(context, step));
      if (finding) stepClaims[index] = applyAcceptance({ subject: describeStep(step), ...finding });
    }
  }

  const patchClaim: Claim = {
    result: 'computed',
    subject: 'the patch',
    text: `${patch.id.slice(0, 12)} is the one in the report`,
  };
  const claims = [patchClaim, ...flagClaims, ...stepClaims];
  const passed = !hasFailure();
  await printResult(options, { passed, patch: patch.id, claims }, formatClaims(claims, options, passed));
  process.exitCode = passed ? EXIT_CODES.done : EXIT_CODES.failed;
}
