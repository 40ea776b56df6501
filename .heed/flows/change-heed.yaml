flow:
  flow_id: flow_change_heed
  title: Change Heed
  version: 2.0.0
  scope: project
  summary: Make any change to this repository so that the code, tests and manual stay in step.
  tags: [contributing]
  updated: '2027-01-08T00:00:00Z'
steps:
  - owned_job: Write a failing test
    instruction: Find the directory that owns the subject in docs/architecture.md. Write a test beside the code that fails without the change.
    trigger: Behaviour is to be added or fixed.
    when_not_to_run: No behaviour changes.
    boundaries:
      - Test against real parts and the manual clock, without sleeps or timings
    output_shape: A test that fails for the missing behaviour.
    verification:
      kind: test_pass
      evidence_required: true
      description: The tests fail while only test files have changed.
      check: { command: [npm, test], expect: failure }
    automatable: agent_assisted

  - owned_job: Make the change
    instruction: Make the test pass. Declare a new operation once, in src/contract/operations.
    trigger: The new test fails.
    when_not_to_run: Only the manual changes.
    boundaries:
      - Imports point down the list of directories, never up
      - A released store must still open, so add a migration rather than editing one that has shipped
    output_shape: A change under which every test passes.
    verification:
      { kind: test_pass, evidence_required: true, description: The tests pass., check: { command: [npm, test] } }
    automatable: agent_assisted

  - owned_job: Bring the manual up to date
    instruction: Rewrite whatever the change outdates in README.md and docs/. If it touches speed, run npm run bench and replace the figures in docs/performance.md.
    trigger: The tests pass.
    when_not_to_run: Users cannot notice the change.
    boundaries:
      - Describe the product as it is, and leave its history to the commits
    output_shape: A manual that agrees with the code.
    verification:
      {
        kind: test_pass,
        evidence_required: true,
        description: 'Formatting, types and lint are clean.',
        check: { command: [npm, run, check] },
      }
    automatable: agent_assisted
