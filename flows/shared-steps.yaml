# Steps that a starter includes with `use: NAME`.
#
# In any step, `without` holds the fields to replace in a checkout that has no test command (tests), no remote on GitHub
# or GitLab (forge) or no repository (git). They apply in that order, and null omits the step.
# src/procedures/catalog/starters/build-starters.ts fills in the $PLACEHOLDERS.
tests:
  owned_job: Pass the tests
  instruction: Run the project's whole test suite on the change, and fix what fails.
  trigger: The change is complete.
  when_not_to_run: Never skip it. Any later edit needs the tests again.
  boundaries:
    - Do not delete, skip or weaken a test to make it pass
    - Do not change what the test command runs
  output_shape: A passing run on the current files.
  verification:
    kind: test_pass
    evidence_required: true
    description: The test command exits with 0.
    check: { command: $TEST_COMMAND }
  automatable: agent_assisted
  without:
    tests:
      verification:
        kind: human_review
        evidence_required: true
        description: A person confirms that this change passes its tests.
        check: { patch: $HAS_GIT }

ci:
  owned_job: Pass CI
  instruction: |-
    Commit, push the branch, and open a $PULL_REQUEST. Its description says what changes and why, and ends with the run's report:

    `$CREATE_COMMAND`

    If CI fails, read the job's log and fix the cause. After any edit, verify again, push, and replace the report with `$UPDATE_COMMAND`.
  trigger: The tests pass locally.
  when_not_to_run: Some changes are not committed.
  boundaries:
    - Do not push to the default branch
    - Do not save the report in the worktree, because a new file makes the tests stale
    - Do not retry a failed job without reading its log
  output_shape: An open $PULL_REQUEST with the report in its description.
  verification:
    kind: test_pass
    evidence_required: true
    description: The CI checks of the pushed commit have passed, apart from heed-report.
    check: { watch: ci, params: { repo: { from: git.remote }, ref: { from: git.head }, ignore: heed-report } }
  automatable: agent_assisted
  without: { forge: null }

review:
  owned_job: Get a review
  instruction: Ask a person to review the change. Say what to read first and what you are unsure of. Answer every comment with a change or a reason.
  trigger: The earlier steps are proven.
  when_not_to_run: The change is unfinished.
  boundaries:
    - Do not resolve a reviewer's thread
  output_shape: A change that a person has accepted.
  verification:
    kind: human_review
    evidence_required: true
    description: A person accepts this change, in Heed or on the $PULL_REQUEST.
    check: { forge_approval: true }
  automatable: manual
  without:
    forge:
      verification:
        {
          kind: human_review,
          evidence_required: true,
          description: A person accepts this change.,
          check: { patch: $HAS_GIT },
        }

merge:
  owned_job: Merge
  instruction: Merge the $PULL_REQUEST as the repository's settings allow, or ask a maintainer to.
  trigger: A person has accepted the change.
  when_not_to_run: The change was edited after the review.
  boundaries:
    - Do not bypass branch protection
  output_shape: A merged change.
  verification:
    kind: artifact_exists
    evidence_required: true
    description: The $PULL_REQUEST whose head is this commit is merged into the target branch.
    check:
      watch: pr
      params: { repo: { from: git.remote }, head: { from: git.head }, base: { from: git.target }, until: merged }
      expires_in: 7d
  automatable: agent_assisted
  without:
    forge:
      instruction: Commit the change. If the default branch has moved, rebase onto it and verify again. Then merge without squashing. If there is a remote, push the default branch, or fetch it after a maintainer has merged.
      verification:
        kind: artifact_exists
        evidence_required: true
        description: The default branch contains the committed change.
        check: { commit: merged }
    git: null
