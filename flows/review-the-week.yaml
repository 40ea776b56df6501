flow:
  flow_id: flow_review_the_week
  title: Weekly review
  version: 2.0.0
  scope: project
  summary: Look back over the week, decide on the open work, and choose what comes next.
  tags: [review, weekly]
  updated: '2027-01-08T00:00:00Z'
steps:
  - owned_job: Write down what happened
    instruction: From the last seven days of commits, pull requests and issues, write a short note of what shipped, what is stuck and why, and what went wrong more than once. Give the file's path as note. Its name contains "review" and ends in .md.
    trigger: The working week is ending.
    when_not_to_run: Nothing has happened since the last review.
    boundaries:
      - Take facts from the record, not from memory
      - Leave out anybody's private matters
    outputs: [{ name: note, type: path, pattern: '(?i)([\w.-]+/)*[\w.-]*review[\w.-]*\.md' }]
    output_shape: A note of at most one page, with links.
    verification:
      kind: artifact_exists
      evidence_required: true
      description: The note was written during this run.
      check: { path: { from: 'flow_review_the_week#1.outputs.note' } }
    automatable: agent_assisted

  - owned_job: List the open work
    instruction: List stale branches, waiting pull requests, live watches and unfinished runs. For each, say whether to finish, hand over or drop it.
    trigger: The note is written.
    when_not_to_run: Nothing is open.
    boundaries:
      - Do not delete anybody's branch without asking
    output_shape: A list with a proposal for each open item.
    verification:
      kind: artifact_exists
      evidence_required: false
      description: Every open item has a proposal.
    automatable: agent_assisted

  - owned_job: Agree on next week
    instruction: Propose at most three priorities, and one change to a procedure if something went wrong twice.
    trigger: The open work is listed.
    when_not_to_run: Priorities were already set this week.
    boundaries:
      - Do not start the work during the review
    output_shape: At most three priorities, in order.
    verification:
      kind: human_review
      evidence_required: true
      description: A person agrees with the priorities.
    automatable: manual
