# shellcheck shell=bash
# What the checks share: a scratch folder, a fake YouTube on loopback, and servers that end with the check.
set -euo pipefail
work=$(mktemp -d)
as_root=$([ "$(id -u)" = 0 ] || echo sudo)
PATH=$PATH:/usr/sbin:$TARGET/tools/usr/bin:$TARGET/tools/usr/sbin

finish() {
  # shellcheck disable=SC2046
  kill $(jobs -p) 2>/dev/null || true
  wait
  rm -rf "$work"
}
trap finish EXIT

fail() { echo "FAILED: $*" >&2; exit 1; }
pass() { echo "ok: $*"; }
expect() { [ "$2" = "$3" ] || fail "$1: expected $2, got $3"; }

# Each argument is COMMAND:PACKAGE or FILE:PACKAGE.
need() {
  local tool missing=()
  for tool in "$@"; do [ -f "${tool%:*}" ] || command -v "${tool%:*}" >/dev/null || missing+=("${tool#*:}"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# The same for a package that would start a service: it is only unpacked.
borrow() {
  command -v "${1%:*}" >/dev/null && return
  download() { env -C "$work" apt-get download -qq "$1" 2>/dev/null; }
  download "${1#*:}" || { $as_root apt-get update -qq && download "${1#*:}"; } || fail "cannot download ${1#*:}"
  mkdir -p "$TARGET/tools" && dpkg-deb -x "$work/${1#*:}"_*.deb "$TARGET/tools"
}

eventually() {
  local deadline=$((SECONDS + 60))
  until "$@" >/dev/null 2>&1; do
    [ $SECONDS -lt $deadline ] || fail "waited in vain for: $*"
    sleep 0.1
  done
}

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }
get() { curl -fsS --max-time 30 "$@"; }

start_fake() {
  "$FAKE" --rate 10 >"$work/fake" &
  eventually grep '^replay=' "$work/fake"
  CHATSPOOL_UPSTREAM_URL=$(sed -n 's/^url=//p' "$work/fake")
  export CHATSPOOL_UPSTREAM_URL CHATSPOOL_DATA_DIR=$work/data CHATSPOOL_MIN_FREE_SPACE=0 \
    CHATSPOOL_POLL_INTERVAL=200ms CHATSPOOL_UPSTREAM_RATE=200/1s
}

# The arguments are the whole command. It sets $server and $url.
start_server() {
  : >"$work/log"
  CHATSPOOL_LISTEN=127.0.0.1:0 "$@" 2>>"$work/log" &
  server=$!
  eventually grep 'listening on' "$work/log"
  # shellcheck disable=SC2034
  url=http://$(cat "$CHATSPOOL_DATA_DIR/server-address")
}

stop_server() { kill "$server" && wait "$server"; }

# Usage: hears PATTERN COUNT SECONDS CURL_ARGUMENTS…
hears() { expect "lines like '$1' within $3 s" "$2" "$(grep -c -m "$2" "$1" < <(curl -sN --max-time "$3" "${@:4}"))"; }

# Usage: relays_and_serves_pages URL CURL_ARGUMENTS…
relays_and_serves_pages() {
  local page file files
  hears '^event: message' 5 30 "${@:2}" "$1/v1/stream?videoId=demoLive001&backfill=0"
  for page in / /admin /overlay /wall; do
    files=$(get "${@:2}" "$1$page" | grep -oE 'assets/[a-z.-]+') || fail "$page loads nothing"
    for file in $files client.js openapi.json; do get "${@:2}" -o /dev/null "$1/$file"; done
  done
}

need curl:curl python3:python3
curl() { command curl --noproxy '*' "$@"; }
