flow:
  flow_id: flow_add_bundled_template
  title: Add a bundled template
  version: 1.0.1
  scope: project
  summary: Give agents a new kind of thing to wait for, without teaching the engine its name.
  tags: [contributing]
  updated: '2027-01-08T00:00:00Z'
steps:
  - owned_job: Write the manifest and the script
    instruction: Add a directory under templates/ with manifest.json and a script.ts that exports check. Leave lists of roots and hosts empty, since the allowed directories and hosts apply.
    trigger: Agents poll for something that no template covers.
    when_not_to_run: A parameter on an existing template would do.
    boundaries:
      - A condition that already holds fires at once, and a wait that can no longer be met fails
      - A read that fails is never a verdict, and never moves the baseline
      - Text from outside goes in a notice's body, not its title
      - A new host call is open to every template, and is declared in templates/heed-script.d.ts
    output_shape: A template with tests for each of its conditions, described in docs/watches.md.
    verification:
      { kind: test_pass, evidence_required: true, description: The tests pass., check: { command: [npm, test] } }
    automatable: agent_assisted

  - owned_job: Have its card read
    instruction: Run heed init in a temporary home, and show a person the template's card and one real notice.
    trigger: The tests pass.
    when_not_to_run: The grants and the wording have not changed.
    boundaries:
      - Ask for no grant that the script does not use
    output_shape: A card that says all that the template can reach.
    verification: { kind: human_review, evidence_required: true, description: A person would approve that card. }
