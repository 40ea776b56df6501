flow:
  flow_id: flow_ship_pr
  title: Ship a $PULL_REQUEST
  version: 2.0.0
  scope: project
  summary: Take a finished change through its checks and a review to a merge.
  tags: [git, review]
  updated: '2027-01-08T00:00:00Z'
steps:
  - use: tests
  - use: ci
  - use: review
  - use: merge
