flow:
  flow_id: flow_cross_repo_change
  title: Change several repositories
  version: 2.0.0
  scope: project
  summary: Land a change that spans repositories from the lowest layer up, so that each keeps working throughout.
  tags: [process, cross-repo]
  inputs:
    - { name: change, type: string, required: true }
  updated: '2027-01-08T00:00:00Z'
steps:
  - owned_job: Plan the order
    instruction: List the repositories that the change touches, with each dependency before its callers, and say how old callers keep working meanwhile. Give the directory of the first as lower_repo, and of the last as caller_repo. Request access to a directory outside this project with `heed allow DIRECTORY`.
    trigger: A change cannot be made in one repository.
    when_not_to_run: One repository can hold the whole change.
    boundaries:
      - Do not edit anything yet
      - Keep each rule in the repository that owns it
    inputs: [{ name: change, from: flow.inputs.change }]
    # A person signs these directories, so the later steps cannot be proven in a repository of the agent's choice.
    outputs:
      - { name: lower_repo, type: directory, pattern: &directory '[\pL\pN_./~][\pL\pN_./@+ -]*' }
      - { name: caller_repo, type: directory, pattern: *directory }
    output_shape: An ordered list of repositories, each with its part.
    verification:
      kind: human_review
      evidence_required: true
      description: A person agrees with the repositories and their order.
      check: { patch: false }
    automatable: manual

  - owned_job: Change the lower layer
    instruction: In lower_repo, add the new interface beside the old one, with tests. Commit it, and merge it by that repository's rules.
    trigger: The order is agreed.
    when_not_to_run: The lower layer already offers what is needed.
    boundaries:
      - Name the repository in every git command
      - Remove nothing that a caller still uses
    inputs: [{ name: lower_repo, from: 'flow_cross_repo_change#1.outputs.lower_repo' }]
    output_shape: A commit in the lower repository.
    verification:
      kind: artifact_exists
      evidence_required: true
      description: HEAD of lower_repo is a commit that was made during this run and changes a file.
      check: { commit: new, repo: { from: 'flow_cross_repo_change#1.outputs.lower_repo' } }
    automatable: agent_assisted

  - owned_job: Change the callers
    instruction: In each dependent repository, ending with caller_repo, switch to the new interface, run the tests and commit. Mention the lower commit in the message.
    trigger: The lower layer is merged.
    when_not_to_run: The lower change exists only on a branch.
    boundaries:
      - Do not depend on a local path or an unmerged commit
    inputs: [{ name: caller_repo, from: 'flow_cross_repo_change#1.outputs.caller_repo' }]
    output_shape: A commit in each dependent repository.
    verification:
      kind: artifact_exists
      evidence_required: true
      description: HEAD of caller_repo is a commit that was made during this run and changes a file.
      check: { commit: new, repo: { from: 'flow_cross_repo_change#1.outputs.caller_repo' } }
    automatable: agent_assisted

  - owned_job: Remove the old interface
    instruction: Remove the old interface if nothing uses it any more. Update the documents that describe how the repositories fit together.
    trigger: Every caller has changed.
    when_not_to_run: Callers outside your control still use the old interface.
    boundaries:
      - Refer to other repositories by commit id, and copy nothing from them
    output_shape: Documents that match the code.
    verification:
      kind: human_review
      evidence_required: true
      description: A person confirms that the change is complete in every repository.
    automatable: manual
