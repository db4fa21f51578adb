# shellcheck shell=bash source-path=SCRIPTDIR
# promtool accepts the metrics, the alert rules and the documented scrape job.
. packaging/checks/common.sh
borrow promtool:prometheus

start_fake
start_server "$CHATSPOOL" serve
hears '^event: message' 1 30 "$url/v1/stream?videoId=demoLive001"
"$CHATSPOOL" keys add prometheus >"$work/chatspool.key"
get -H "Authorization: Bearer $(cat "$work/chatspool.key")" "$url/metrics" >"$work/metrics"
promtool check metrics <"$work/metrics"
grep -oE 'chatspool_[a-z_]+(\{[^}]*\})?' packaging/alerts.yml | while read -r series; do
  grep -qF "$series " "$work/metrics" || fail "an alert uses $series, which the server does not have"
done
pass "$(grep -vc '^#' "$work/metrics") series, which include all that the alerts use"

sed -n '/^rule_files:/,/^```/p' docs/integrations.md |
  sed "\$d; s|/usr/share/chatspool|$PWD/packaging|; s|/etc/prometheus|$work|" >"$work/prometheus.yml"
promtool check config "$work/prometheus.yml" | grep 'rules found'
promtool test rules packaging/checks/alerts.test.yml
