# shellcheck shell=bash source-path=SCRIPTDIR
# schemathesis finds no answer that /openapi.json does not describe, and no 5xx.
. packaging/checks/common.sh
schemathesis=${SCHEMATHESIS:-$TARGET/schemathesis/bin/schemathesis}
if [ ! -x "$schemathesis" ]; then
  python3 -c "import ensurepip" || need ensurepip:python3-venv
  python3 -m venv "$TARGET/schemathesis"
  "$TARGET/schemathesis/bin/pip" install -q 'schemathesis==4.*'
fi

start_fake
start_server "$CHATSPOOL" serve --limit auth=off,read=off,heavy=off,stream=off,start=off
run() {
  "$CHATSPOOL" fetch demoReplay1
  # Links, handles and times have more rules than a schema can say, and the stream reads bad numbers as absent.
  env -C "$work" no_proxy=127.0.0.1 timeout 600 "$schemathesis" run "$url/openapi.json" --seed 1 --max-examples "${EXAMPLES:-50}" \
    --checks all --exclude-checks positive_data_acceptance,negative_data_rejection "$@"
}
run -H "Authorization: Bearer $(cat "$CHATSPOOL_DATA_DIR/admin-token")"
run --phases examples,coverage
