flow:
  flow_id: flow_handover
  title: Hand work over
  version: 2.0.0
  scope: project
  summary: Leave work so that a person or a new conversation can carry on from the documents alone.
  tags: [process, handover]
  updated: '2027-01-08T00:00:00Z'
steps:
  - owned_job: Save the work
    instruction: Commit the unfinished work to a branch, including new files. Push the branch if there is a remote.
    trigger: A session is ending with work unfinished, or its owner is changing.
    when_not_to_run: The work is finished and merged.
    boundaries:
      - Do not commit secrets
      - Do not push unfinished work to the default branch
    output_shape: A commit that holds the work as it stands.
    verification:
      kind: artifact_exists
      evidence_required: true
      description: The change is committed, and no source file or tracked file has uncommitted edits.
      check: { commit: new }
    automatable: agent_assisted
    without:
      git:
        instruction: Save the unfinished work in the project's directory.
        boundaries: [Do not save secrets]
        output_shape: Files that hold the work as it stands.
        verification: { kind: artifact_exists, evidence_required: false, description: The work is saved. }

  - owned_job: Update the lasting documents
    instruction: Move each decision and constraint that exists only in this conversation into the roadmap, issue or design note where it belongs.
    trigger: The work is saved.
    when_not_to_run: The documents already say everything that was decided.
    boundaries:
      - Record what is true now, not the story of how it came about
    output_shape: Documents that agree with the repositories.
    verification:
      kind: artifact_exists
      evidence_required: false
      description: The documents hold every decision.
    automatable: agent_assisted

  - owned_job: Write the handover note
    instruction: From those documents, write the goal, the branch and commit of each repository, what is verified and what is not, what is being waited for, and the next action. Give the file's path as note. Its name contains "handover" and ends in .md.
    trigger: The documents are current.
    when_not_to_run: Nobody will pick the work up.
    boundaries:
      - Do not claim anything that you have not checked
    outputs: [{ name: note, type: path, pattern: '(?i)([\w.-]+/)*[\w.-]*handover[\w.-]*\.md' }]
    output_shape: A note of at most one page.
    verification:
      kind: artifact_exists
      evidence_required: true
      description: The note was written during this run.
      check: { path: { from: 'flow_handover#3.outputs.note' } }
    automatable: agent_assisted

  - owned_job: Confirm that it is enough
    instruction: Ask whoever takes over to say, from the note alone, what they would do first.
    trigger: The note is written.
    when_not_to_run: The note still refers to this conversation.
    boundaries:
      - Fix the note rather than explaining around it
    output_shape: An accepted handover.
    verification:
      kind: human_review
      evidence_required: true
      description: A person could carry on from the note alone.
    automatable: manual
