# Reviews merge requests with firstpass. Nothing is checked out, and none of their code is run.
# It needs GITLAB_TOKEN, an access token with the scope `api`: the job's own token cannot comment.
firstpass-review: # not `firstpass`, which is the name of the commit status
  image: buildpack-deps:trixie-scm # any with git and curl
  # GitLab creates no pipeline that holds only `.post` jobs, so the review never stands in for the
  # tests under "Pipelines must succeed". `needs` starts it at once all the same.
  stage: .post
  needs: []
  inherit:
    default: [tags]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
    - if: $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH && ($MERGE_REQUEST || $SCAN_REPOSITORY)
  # One run at a time for each source branch.
  resource_group: firstpass-$CI_COMMIT_REF_SLUG$MERGE_REQUEST
  timeout: 45 minutes
  # An outage of the model shows as a warning. Remove this to have it hold up the merge.
  allow_failure:
    exit_codes: 3
  script:
    - |
      rm -f gl-code-quality-report.json firstpass.sarif
SCRIPT
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
  variables:
    GIT_STRATEGY: none
VARIABLES

# For a pipeline that is run by hand or on a schedule, with MERGE_REQUEST or SCAN_REPOSITORY set. It
# may be a pipeline's only job, so it never runs on the source branch of a merge request.
firstpass-on-demand:
  extends: firstpass-review
  stage: test
  rules:
    - if: $CI_OPEN_MERGE_REQUESTS
      when: never
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && ($MERGE_REQUEST || $SCAN_REPOSITORY)
