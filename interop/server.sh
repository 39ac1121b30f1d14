# shellcheck shell=bash
# Sourced by a test: moves it to a scratch folder, and at its end stops what it started and removes the folder.
set -euo pipefail
work=$(mktemp -d)
started=()
trap 'for id in "${started[@]}"; do kill "$id" && wait "$id" || true; done; rm -rf "$work"' EXIT
cd "$work"
export HOME=$work
unset XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME

# serve [FLAG...]: starts a server in memory on a free port, and exports its KUBECONFIG.
serve() {
  local line
  mkfifo announcement
  "$KEELPLANE" serve --in-memory --cert-dir=certs --secure-port=0 "$@" >announcement &
  started=($! "${started[@]}")
  read -r -t 60 line <announcement
  eval "$line"
}

fail() {
  echo "$*" >&2
  exit 1
}
