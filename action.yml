name: firstpass
description: Review pull requests with a language model of your choice. No checkout is needed.
branding:
  icon: check-circle
  color: green

inputs:
  github-token:
    description: The token that reads the code and posts the review.
    default: ${{ github.token }}
  args:
    description: Further flags for `firstpass ci`, separated by spaces, such as `--fail-on blocker`.
    default: ""
  download-url:
    description: The directory that holds a release's archives and its SHA256SUMS, if not the action's own release.
    default: ""
  sha256:
    description: The checksum that the archive must have, instead of the one in SHA256SUMS.
    default: ""

outputs:
  verdict:
    description: One of blocked, incomplete, comments, clean and skipped.
    value: ${{ steps.review.outputs.verdict }}
  findings:
    description: The number of open findings.
    value: ${{ steps.review.outputs.findings }}
  sarif:
    description: The path of the SARIF report, after a scan.
    value: ${{ steps.review.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Download firstpass
      id: download
      shell: bash
      env:
        # A step of a composite action can be given these wrongly, so they are passed on.
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        DOWNLOAD_URL: ${{ inputs.download-url }}
        SHA256: ${{ inputs.sha256 }}
      run: bash "$GITHUB_ACTION_PATH/action/run" download
    - name: Restore an earlier build
      id: cache
      if: steps.download.outputs.found != 'true'
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.download.outputs.folder }}
        key: ${{ steps.download.outputs.cache-key }}
    - name: Build firstpass
      if: steps.download.outputs.found != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/run" build
    # Saved before the review, whose failure would otherwise lose the build.
    - name: Keep the build
      if: steps.download.outputs.found != 'true' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.download.outputs.folder }}
        key: ${{ steps.download.outputs.cache-key }}
    - name: Review
      id: review
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
        ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/action/run" review
