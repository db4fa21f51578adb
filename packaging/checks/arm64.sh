# shellcheck shell=bash source-path=SCRIPTDIR
# The arm64 package relays chat under qemu, and shares a store with this machine's binary.
. packaging/checks/common.sh
need qemu-aarch64:qemu-user

dpkg-deb -x "$TARGET/deb/chatspool_$("$CHATSPOOL" --version | cut -d' ' -f2)_arm64.deb" "$work/deb"
arm=(qemu-aarch64 -L /usr/aarch64-linux-gnu "$work/deb/usr/bin/chatspool")
start_fake
"$CHATSPOOL" fetch demoReplay1
"$CHATSPOOL" export demoReplay1 >"$work/written"
[ -s "$work/written" ] || fail "nothing was fetched"

start_server "${arm[@]}" serve
get "$url/v1/rooms/demoReplay1/export" | cmp - "$work/written"
relays_and_serves_pages "$url"
stop_server
pass "arm64 reads all $(wc -l <"$work/written") messages that $(uname -m) wrote, relays chat and serves the pages"
"$CHATSPOOL" check
