# shellcheck shell=bash source-path=SCRIPTDIR
# `doctor` changes nothing, and a server starts while it is reading the store.
. packaging/checks/common.sh
need strace:strace

start_fake
start_server "$CHATSPOOL" serve
"$CHATSPOOL" fetch demoReplay1 2>/dev/null
# A killed server leaves its address behind, and a store to recover.
kill -KILL "$server"
wait "$server" 2>/dev/null || true
export CHATSPOOL_LISTEN=${url#http://}

folder() { (cd "$CHATSPOOL_DATA_DIR" && stat -c '%n %y' . ./* && md5sum ./*); }
before=$(folder)
strace -f -qq -o "$work/trace" -e trace=bind,listen "$CHATSPOOL" doctor >"$work/findings"
expect "the data folder" "$before" "$(folder)"
grep -q "bind(.*${url##*:}" "$work/trace" || fail "doctor did not try the port"
expect "sockets that doctor listened on" "" "$(grep 'listen(' "$work/trace" || true)"
pass "doctor leaves the data folder as it was, and the port free"

# strace stops it at its first read of the store.
strace -D -f -qq -o "$work/reads" -P "$CHATSPOOL_DATA_DIR/chatspool.redb" -e trace=pread64 \
  -e inject=pread64:signal=STOP:when=1 "$CHATSPOOL" doctor >"$work/findings" &
doctor=$!
trap 'kill -CONT $doctor 2>/dev/null || true; finish' EXIT
eventually grep 'stopped by SIGSTOP' "$work/reads"
start_server "$CHATSPOOL" serve
"$CHATSPOOL" delete --yes demoReplay1 2>/dev/null
kill -CONT $doctor
wait $doctor || fail "doctor blamed a store that changed under it: $(cat "$work/findings")"
pass "a server starts while doctor reads its store"
