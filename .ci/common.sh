# shellcheck shell=bash
# Sourced by the scripts beside it. Leaves them in the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Runs a command under a heading, says how long it took, and ends the script if it failed.
step() {
  local started=$SECONDS status=0
  echo "==> $*"
  "$@" || status=$?
  if ((status)); then
    echo "<== FAILED with status $status after $((SECONDS - started)) s: $*" >&2
    exit "$status"
  fi
  echo "<== $((SECONDS - started)) s: $*"
}
