# shellcheck shell=sh
archive="firstpass-$(uname -m)-unknown-linux-musl.tar.gz"
folder=$(mktemp -d)
fetch() {
  set -- --output "$folder/$1" "${DOWNLOAD_URL%/}/$1"
  # Only a GitLab's own package registry gets its job's token and its certificates.
  case "$DOWNLOAD_URL" in "${CI_API_V4_URL:-none}"/*)
    set -- --header "JOB-TOKEN: $CI_JOB_TOKEN" "$@"
    if [ -n "${CI_SERVER_TLS_CA_FILE:-}" ]; then set -- --cacert "$CI_SERVER_TLS_CA_FILE" "$@"; fi
  esac
  curl --fail --silent --show-error --location --retry 2 --max-time 300 "$@" ||
    { echo "Cannot download firstpass. Check DOWNLOAD_URL." >&2; exit 2; }
}
fetch "$archive"
expected=${SHA256:-}
if [ -z "$expected" ]; then
  fetch SHA256SUMS
  expected=$(tr -d '\r*' <"$folder/SHA256SUMS" | awk -v name="$archive" '$2 == name { print $1 }')
fi
echo "$expected  $folder/$archive" | sha256sum -c - >/dev/null ||
  { echo "$archive does not have the expected checksum, so it was not used." >&2; exit 2; }
tar -xzf "$folder/$archive" -C "$folder" firstpass
