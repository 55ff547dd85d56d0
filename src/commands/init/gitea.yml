# Reviews pull requests with firstpass. Nothing is checked out, and none of their code is run.
name: firstpass

on:
  # This event takes the workflow from the base. Add no event for reviews or their comments: Gitea
  # runs those at a fork's commit, with the secrets.
  pull_request_target:
    types: [opened, synchronize, reopened, edited, unlabeled]
  issue_comment:
    types: [created]
  workflow_dispatch:
    inputs:
      pr:
        description: A pull request's number. Leave it empty to scan the whole repository.
        required: false

jobs:
  review:
    if: github.event_name != 'issue_comment' || github.event.is_pull
    runs-on: ubuntu-latest
    timeout-minutes: 45
    # One run at a time for each pull request, on the servers that know this key.
    concurrency:
      group: firstpass-${{ github.event.pull_request.number || github.event.issue.number || github.event.inputs.pr || 'scan' }}
      cancel-in-progress: false
    steps:
      # A fork's pull request is reviewed only in a run by hand, unless `ci` is given --review-forks.
      - name: Review
        run: |
SCRIPT
        env:
