# shellcheck shell=bash source-path=SCRIPTDIR
# nginx and Caddy on the documented configurations, moved to loopback and without TLS.
# QUIET is how many seconds a silent stream must stay open.
. packaging/checks/common.sh
borrow nginx:nginx
borrow caddy:caddy
quiet=${QUIET:-2}

start_fake
moved() { sed "s|127.0.0.1:3000|${url#http://}|; $2" "packaging/$1"; }

run_nginx() {
  cat >"$work/nginx.conf" <<END
daemon off; master_process off; pid $work/nginx.pid;
events {}
http {
  gzip on;
  $(for kind in client_body proxy fastcgi uwsgi scgi; do echo "${kind}_temp_path $work/$kind;"; done)
  $(moved nginx.conf "s|listen 80|listen 127.0.0.1:$port|; /listen \[/d; s|/var/log/nginx/error.log|$work/nginx.log|")
}
END
  exec nginx -e "$work/nginx.log" -c "$work/nginx.conf"
}

run_caddy() {
  moved Caddyfile "s|^{|{\nadmin off\nauto_https off|; s|^chat.example.com {|http://chat.example.com:$port {\nbind 127.0.0.1|" >"$work/Caddyfile"
  XDG_CONFIG_HOME=$work XDG_DATA_HOME=$work exec caddy run --config "$work/Caddyfile" --adapter caddyfile 2>"$work/caddy.log"
}

visitor=1
for proxy in nginx caddy; do
  start_server "$CHATSPOOL" serve --trusted-proxy 127.0.0.1 --allow-host chat.example.com \
    --keepalive 1s --limit read=100/1h
  admin="Authorization: Bearer $(cat "$CHATSPOOL_DATA_DIR/admin-token")"
  port=$(free_port)
  "run_$proxy" &
  site=http://chat.example.com:$port
  via=(--resolve "chat.example.com:$port:127.0.0.1" -H "Origin: https://chat.example.com")
  eventually get "${via[@]}" "$site/healthz"
  relays_and_serves_pages "$site" "${via[@]}" --compressed

  # A keepalive is 13 bytes, so any buffer would hold it back.
  silent="$site/v1/stream?videoId=demoLive001&types=gap"
  hears '^: keepalive' 1 5 "${via[@]}" --compressed "$silent"
  hears '^: keepalive' "$quiet" $((quiet * 2 + 5)) "${via[@]}" "$silent"

  status() { curl -s -o /dev/null -w '%{http_code}\n' "${via[@]}" --interface "127.0.0.$1" "${@:2}"; }
  room=$site/v1/rooms/demoLive001 greedy=$((++visitor)) modest=$((++visitor))
  expect "requests let through" 100 "$(status $greedy "$room?try=[1-105]" | grep -c 200)"
  expect "a visitor who claims another address" 429 "$(status $greedy -H 'X-Forwarded-For: 127.0.0.99' "$room")"
  expect "another visitor" 200 "$(status $modest "$room")"

  "$CHATSPOOL" export demoLive001 >"$work/chat"
  while [ "$(stat -c %s "$work/chat")" -lt 2000000 ]; do cat "$work/chat" "$work/chat" >"$work/more" && mv "$work/more" "$work/chat"; done
  expect "a large import" 200 "$(status $modest -H "$admin" --data-binary "@$work/chat" "$site/v1/rooms/aaaaaaaaaaa/import")"
  pass "$proxy passes frames at once, keeps a stream that is quiet for $quiet s, and tells visitors apart"

  key=$("$CHATSPOOL" keys add "$proxy" 2>/dev/null)
  keyed="$site/v1/stream?videoId=demoLive001&token=$key"
  hears '^event: init' 1 2 "${via[@]}" "$keyed"
  curl -sN --max-time 30 "${via[@]}" "$keyed" >"$work/$proxy.stream" &
  viewer=$!
  eventually grep '^event: init' "$work/$proxy.stream"
  kill -KILL "$server"
  wait "$server" "$viewer" 2>/dev/null || true
  expect "a stream while the server is down" 502 "$(status $modest "$keyed")"
  expect "an EventSource while the server is down" "200 text/event-stream *" \
    "$(curl -s -o /dev/null -w '%{http_code} %{content_type} %header{access-control-allow-origin}' "${via[@]}" "$keyed&errors=inband")"
  expect "log lines that hold a key" 0 "$(grep -cF -e "$key" "$work/$proxy.log")"
  pass "$proxy keeps an EventSource trying through a restart, and logs no key"
done
