# shellcheck shell=bash source-path=SCRIPTDIR
# The release binary stays under 23 MB, and idles under 12.8 MiB.
. packaging/checks/common.sh

release=$TARGET/release/chatspool
start_fake
# With https it loads the system's certificates, as it does in earnest. An idle server sends nothing there.
start_server "$release" serve --upstream-url "${CHATSPOOL_UPSTREAM_URL/http:/https:}"
get -o /dev/null "$url/healthz"
sleep 5
bytes=$(stat -c %s "$release") resident=$(awk '/^VmRSS/ { print $2 }' "/proc/$server/status")
figures="the binary has $bytes bytes, and idles at $resident KiB"
((bytes < 23000000 && resident < 13107)) || fail "$figures. If the code has changed much, run packaging/link-order."
pass "$figures"
