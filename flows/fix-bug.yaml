flow:
  flow_id: flow_fix_bug
  title: Fix a bug, failing test first
  version: 2.0.0
  scope: project
  summary: Reproduce a bug as a test, fix its cause, and ship both together.
  tags: [bug, testing]
  inputs:
    - { name: bug, type: string, required: false }
  updated: '2027-01-08T00:00:00Z'
steps:
  - owned_job: Reproduce the bug as a failing test
    instruction: Write the smallest test that shows the bug. Read its output, and confirm that it fails for the reported reason.
    trigger: A bug has been reported or noticed.
    when_not_to_run: The behaviour is intended, or the report asks for a feature.
    boundaries:
      - Change only test files
      - Do not commit to the default branch
    inputs: [{ name: bug, from: flow.inputs.bug }]
    output_shape: A new test that fails.
    verification:
      kind: test_pass
      evidence_required: true
      description: The test command fails while only test files have changed.
      check: { command: $TEST_COMMAND, expect: failure }
    automatable: agent_assisted
    without:
      tests: &signed-failure
        verification:
          kind: human_review
          evidence_required: true
          description: A person confirms that the new test fails because of the bug.
          check: { patch: false }
      git: *signed-failure

  - use: tests
    owned_job: Fix the cause
    instruction: Find why the test fails, and fix that cause wherever it occurs. Leave the new test as it is, or prove its failure again.
    trigger: The new test fails for the reported reason.
  - use: ci
  - use: review
  - use: merge
