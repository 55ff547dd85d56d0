# Both hooks run the `firstpass` that is on the PATH. See docs/tools.md.
- id: firstpass
  name: firstpass
  description: Has a model review what is staged, and stops the commit for a blocker or an incomplete review.
  entry: firstpass review --staged
  args: [--fail-on, blocker]
  language: system
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0

- id: firstpass-checks
  name: firstpass checks
  description: Looks for secrets, conflict markers and risky patterns in what is staged. It needs no model.
  entry: firstpass review --staged --checks-only
  args: [--fail-on, blocker]
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
