// Selects the results that a verdict depends on. Makes no host calls.
import type { CiReport, CiResult, Requirement } from './forge.ts';
import { matchesGlob, parseNameList } from './name-patterns.ts';

export interface SelectionOptions {
  required: string;
  ignore: string;
  /** Jobs are commonly skipped on a draft and run later, so a skipped job does not satisfy a rule. */
  isDraft?: boolean | undefined;
  /** A failed or blocked result that nothing requires counts as neutral. */
  ignoresOptionalChecks?: boolean | undefined;
}

export interface CiSelection {
  included: CiResult[];
  excluded: CiResult[];
  /** The successful jobs that really tested this commit on this ref. */
  evidence: CiResult[];
  requiredNames: string[];
  /** The required names that no result satisfies. */
  missing: string[];
  /** Every name in `missing` has a result, so none is still expected to appear. */
  isEveryMissingListed: boolean;
}

const matchesPattern = (pattern: string, { name, groups }: CiResult): boolean =>
  matchesGlob(pattern, name) || groups.some((group) => matchesGlob(pattern, group.name));

function matchesRequirement(requirement: Requirement, { kind, name, appId, workflowPath }: CiResult): boolean {
  if ('isWorkflowPath' in requirement) return workflowPath === requirement.name;
  // A commit status does not report its app.
  return kind === 'job' && name === requirement.name && (requirement.appId ?? appId) === (appId ?? requirement.appId);
}

/** A required name refers to an incidental run only if nothing else has that name. */
function selectRelevantMatches(matches: CiResult[]): CiResult[] {
  const relevantMatches = matches.filter(({ relevance }) => relevance !== 'incidental');
  return relevantMatches.length > 0 ? relevantMatches : matches;
}

const isSuccessOnThisRef = ({ kind, state, relevance }: CiResult): boolean =>
  kind === 'job' && state === 'succeeded' && relevance !== 'other_ref';

function applyRequiredState(result: CiResult, requiredPatterns: string[]): CiResult {
  const { ifRequired } = result;
  const isRequired = (name: string): boolean => requiredPatterns.some((pattern) => matchesGlob(pattern, name));
  return ifRequired?.names.some(isRequired) ? { ...result, state: ifRequired.state } : result;
}

export function selectResults(report: CiReport, options: SelectionOptions): CiSelection {
  const ignorePatterns = parseNameList(options.ignore);
  const requiredPatterns = parseNameList(options.required);
  const results = report.results.map((result) => applyRequiredState(result, requiredPatterns));
  const userRules = requiredPatterns.map((name) => {
    const matches = selectRelevantMatches(results.filter((result) => matchesPattern(name, result)));
    return { name, matches, isSatisfied: matches.some(isSuccessOnThisRef) };
  });
  const userRequired = new Set(userRules.flatMap(({ matches }) => matches));
  const isIgnored = (result: CiResult): boolean =>
    !userRequired.has(result) && ignorePatterns.some((pattern) => matchesPattern(pattern, result));

  // As on the forge, a neutral or skipped job satisfies a branch's rule.
  const satisfiesRule = ({ state }: CiResult): boolean =>
    state === 'succeeded' || state === 'neutral' || (state === 'skipped' && !options.isDraft);
  const branchRules = report.requirements.flatMap((requirement) => {
    const { name } = requirement;
    const allMatches = selectRelevantMatches(results.filter((result) => matchesRequirement(requirement, result)));
    const matches = allMatches.filter((result) => !isIgnored(result));
    const isWaived =
      matches.length === 0 && (allMatches.length > 0 || ignorePatterns.some((pattern) => matchesGlob(pattern, name)));
    return isWaived ? [] : [{ name, matches, isSatisfied: matches.some(satisfiesRule) }];
  });
  const rules = [...userRules, ...branchRules];
  const required = new Set(rules.flatMap(({ matches }) => matches));

  const isExcluded = (result: CiResult): boolean =>
    !required.has(result) && (result.relevance === 'incidental' || isIgnored(result));
  const isTolerated = (result: CiResult): boolean =>
    options.ignoresOptionalChecks === true && !required.has(result) && ['failed', 'blocked'].includes(result.state);
  const included = results.filter((result) => !isExcluded(result));
  const isEvidence = (result: CiResult): boolean =>
    isSuccessOnThisRef(result) &&
    (result.relevance === 'direct' ||
      userRequired.has(result) ||
      (result.relevance === 'indirect' && required.has(result)));
  const unsatisfiedRules = rules.filter(({ isSatisfied }) => !isSatisfied);
  return {
    included: included.map((result) => (isTolerated(result) ? { ...result, state: 'neutral' } : result)),
    excluded: results.filter(isExcluded),
    evidence: included.filter(isEvidence),
    requiredNames: [...new Set(rules.map(({ name }) => name))],
    missing: [...new Set(unsatisfiedRules.map(({ name }) => name))],
    isEveryMissingListed: unsatisfiedRules.every(({ matches }) =>
      matches.some(({ relevance }) => relevance !== 'other_ref'),
    ),
  };
}
