flow:
  flow_id: flow_cut_release
  title: Cut a release
  version: 2.0.0
  scope: project
  summary: Write the notes, test the exact commit, and tag it once a person agrees.
  tags: [release]
  inputs:
    # A version such as v2.0.0 or 2027.1, with an optional package name before it.
    - { name: tag, type: string, required: true, pattern: '([\w@./-]+[@/_-])?v?\d+(\.\d+)+[\w.+-]*' }
  updated: '2027-01-08T00:00:00Z'
steps:
  - owned_job: Write the release notes
    instruction: Read the commits since the last tag. Add to $CHANGELOG what users will notice, with an upgrade step for anything that breaks. Set the version, and commit.
    trigger: The default branch has everything that the release needs.
    when_not_to_run: A known fault that loses data is still open.
    boundaries:
      - Do not list changes that users cannot see
    inputs: [{ name: tag, from: flow.inputs.tag }]
    output_shape: A changelog entry for this version.
    verification:
      kind: artifact_exists
      evidence_required: true
      description: The content of $CHANGELOG has changed.
      check: { path: $CHANGELOG, changed: true }
    automatable: agent_assisted
    without:
      git:
        instruction: Add to $CHANGELOG what users will notice, with an upgrade step for anything that breaks. Set the version.
        trigger: The project has everything that the release needs.
        verification:
          kind: artifact_exists
          evidence_required: true
          description: The content of $CHANGELOG has changed.
          check: { path: $CHANGELOG }

  - use: tests

  - owned_job: Get approval to release
    instruction: Show a person the version, the notes and exactly what will be released.
    trigger: The tests pass on the release.
    when_not_to_run: The notes are unfinished.
    boundaries:
      - Do not tag or publish before the answer
    output_shape: A decision to release.
    verification:
      kind: human_review
      evidence_required: true
      description: A person agrees to release this content under this version.
      check: { patch: $HAS_GIT }
    automatable: manual

  - owned_job: Tag the release
    instruction: Make an annotated tag on the approved commit. Then push it, and publish as the project usually does.
    trigger: A person has agreed.
    when_not_to_run: The commit has changed since they agreed.
    boundaries:
      - Never move or reuse a published tag
    inputs: [{ name: tag, from: flow.inputs.tag }]
    output_shape: A tag on the approved commit.
    verification:
      kind: artifact_exists
      evidence_required: true
      description: The tag points at the commit that the person approved.
      check: { tag: { from: flow.inputs.tag } }
    automatable: agent_assisted
    without: { git: null }
