# shellcheck shell=bash source-path=SCRIPTDIR
# The unit is valid and tight, and its system-call filter allows all that a full run uses.
. packaging/checks/common.sh
need systemd-analyze:systemd strace:strace

sed "s|/usr/bin/chatspool|$CHATSPOOL|" packaging/systemd/chatspool.service >"$work/chatspool.service"
expect "complaints about the unit" "" "$(systemd-analyze verify --recursive-errors=no --man=no "$work/chatspool.service" 2>&1)"
score=$(systemd-analyze security --offline=true --threshold=15 "$work/chatspool.service") || fail "$score"
pass "$(grep -o 'Overall.*: [0-9.]*' <<<"$score")"

expand() {
  local name
  while read -r name; do
    case $name in
      @*) systemd-analyze syscall-filter "$name" | awk 'NR > 1 && NF == 1' | expand ;;
      *) echo "$name" ;;
    esac
  done
}
filter() { sed -n "s/^SystemCallFilter=$1/@/p" packaging/systemd/chatspool.service | tr ' ' '\n' | expand | sort -u; }
comm -23 <(filter @) <(filter '~@') >"$work/allowed"

# Usage: traced SIGNAL FUNCTION FLAGS…
traced() {
  start_server env NOTIFY_SOCKET="$work/notify" WATCHDOG_USEC=1000000 \
    strace -D -f -qq -A -o "$work/trace" "$CHATSPOOL" serve "${@:3}"
  "$2" >/dev/null
  kill "-$1" "$server"
  wait "$server" 2>/dev/null || [ "$1" = KILL ]
}
everything() {
  hears '^event: message' 5 30 --compressed "$url/v1/stream?channel=@demo"
  get "$url/" "$url/openapi.json" -H "Authorization: Bearer $("$CHATSPOOL" keys add traced)" "$url/metrics"
  "$CHATSPOOL" follow @demo
  "$CHATSPOOL" fetch demoReplay1
  "$CHATSPOOL" export demoReplay1 | "$CHATSPOOL" import aaaaaaaaaaa -
  "$CHATSPOOL" search a --limit 5
  "$CHATSPOOL" backup "$work/backup"
  "$CHATSPOOL" delete --yes aaaaaaaaaaa
}
# The fake speaks no TLS, but this still loads the certificates, resolves a name and begins a handshake.
refused() { curl -s "$url/v1/stream?videoId=bbbbbbbbbbb" | grep UPSTREAM_; }

start_fake
traced KILL everything --retain 30d --max-store-size 1GiB
traced TERM refused --upstream-url "https://localhost:${CHATSPOOL_UPSTREAM_URL##*:}"
grep -q recovering "$work/log" || fail "the second run did not recover the store"

sed -nE 's/^[0-9]+ +([a-z_0-9]+)\(.*/\1/p' "$work/trace" | sort -u >"$work/used"
grep -qx fdatasync "$work/used" || fail "strace saw no commit"
expect "system calls that the unit forbids" "" "$(comm -23 "$work/used" "$work/allowed")"
pass "the unit allows all $(wc -l <"$work/used") system calls of a full run"
