import { listBlockers } from '../../templates/forge/blockers.ts';
import { selectResults } from '../../templates/forge/ci-selection.ts';
import { decideVerdict } from '../../templates/forge/ci-verdict.ts';

/** Builds a successful job named `test`. */
export const buildResult = (overrides = {}) => ({
  kind: 'job',
  id: 1,
  name: 'test',
  groups: [],
  state: 'succeeded',
  status: 'success',
  relevance: 'direct',
  completedAt: 0,
  url: null,
  ...overrides,
});

/** Decides `results` that, by default, have been unchanged for longer than a check may take to appear. */
export function decideUnchangedResults(results, { requirements = [], unchangedMs = 600_000, ...options } = {}) {
  const selection = selectResults({ results, requirements, caveats: [] }, { required: '', ignore: '', ...options });
  return { ...selection, ...decideVerdict(selection, { unchangedMs, quietMs: unchangedMs }) };
}

/** Lists the kinds of blockers of an approved pull request with passing CI, for which the forge reports `blockers`. */
export function listBlockerKinds(blockers) {
  const facts = {
    pull: { sha: 'a', isDraft: false, hasConflict: false },
    reviews: { approvals: [], changeRequests: [], isApproved: true, isApprovalMissing: false },
    mergeStatus: { blockers },
    ci: { verdict: 'passed', missing: [] },
  };
  return listBlockers(facts, 'mergeable').map(({ kind }) => kind);
}
