# shellcheck shell=bash source-path=SCRIPTDIR
# Each package of `make dist` relays chat over TLS, and shares stores with this machine's build. Foreign ones run in qemu.
. packaging/checks/common.sh
need qemu-arm:qemu-user readelf:binutils socat:socat openssl:openssl patchelf:patchelf \
  /usr/aarch64-linux-gnu/lib/libc.so.6:libc6-arm64-cross \
  /usr/arm-linux-gnueabihf/lib/libc.so.6:libc6-armhf-cross \
  /usr/arm-linux-gnueabi/lib/libc.so.6:libc6-armel-cross
dist=${DIST:-$TARGET/dist}

env -C "$dist" sha256sum --check --quiet SHA256SUMS
expect "files without a checksum" SHA256SUMS "$(find "$dist" -type f -printf '%f\n' | grep -vFf <(cut -c67- "$dist/SHA256SUMS"))"

# Usage: chat COUNT
chat() {
  seq "$1" | awk '{
    printf "{\"type\":\"chat\",\"id\":\"id%d\",\"timestamp\":\"2026-01-01T%02d:%02d:%02d.000Z\",", $1, $1 / 3600, $1 / 60 % 60, $1 % 60
    printf "\"author\":\"@viewer%d\",\"message\":\"Café 🎉 %d\"}\n", $1 % 997, $1
  }'
}

# Usage: contents COMMAND…
contents() {
  local video
  for video in $("$@" rooms | cut -f1); do
    "$@" export "$video"
    "$@" export "$video" --format csv
    "$@" stats "$video" --json
  done
  "$@" search 'cafe 🎉 19' --json
} 2>>"$work/warnings"

use_copy_of() {
  rm -rf "$CHATSPOOL_DATA_DIR"
  cp -a "$work/$1" "$CHATSPOOL_DATA_DIR"
}

# One store is as 0.1 left it. The other has sealed blocks, a tail, and commits that are only in its journal.
write_stores() {
  local store
  mkdir "$work/old"
  gunzip <tests/reliability/formats/1.redb.gz >"$work/old/chatspool.redb"
  chat 20000 | "$CHATSPOOL" import aaaaaaaaaaa -
  start_server "$CHATSPOOL" serve
  "$CHATSPOOL" fetch demoReplay1
  chat 5 | "$CHATSPOOL" import bbbbbbbbbbb -
  kill -KILL "$server"
  wait "$server" 2>/dev/null || true
  cp -a "$CHATSPOOL_DATA_DIR" "$work/new"
  rm "$CHATSPOOL_DATA_DIR/chatspool.redb-journal"
  ! "$CHATSPOOL" rooms bbbbbbbbbbb >/dev/null || fail "the last room is not only in the journal"
  for store in old new; do
    use_copy_of $store
    contents "$CHATSPOOL" >"$work/$store.contents"
    [ -s "$work/$store.contents" ] || fail "the $store store is empty"
  done
}

# TLS is where most of the assembly code is.
start_tls() {
  local port
  port=$(free_port)
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 \
    -addext basicConstraints=CA:FALSE -keyout "$work/key" -out "$work/certificate" 2>/dev/null
  socat "OPENSSL-LISTEN:$port,bind=127.0.0.1,fork,verify=0,key=$work/key,cert=$work/certificate" \
    "TCP:${CHATSPOOL_UPSTREAM_URL#http://}" 2>/dev/null &
  export SSL_CERT_FILE=$work/certificate CHATSPOOL_UPSTREAM_URL=https://127.0.0.1:$port
}

# Usage: works WHERE COMMAND…
works() {
  local where=$1 store
  shift
  for store in old new; do
    use_copy_of $store
    start_server "$@" serve
    contents "$@" | cmp - "$work/$store.contents" || fail "$where reads the $store store differently"
    relays_and_serves_pages "$url"
    chat 10000 | "$@" import ccccccccccc - 2>>"$work/warnings"
    "$@" export ccccccccccc 2>>"$work/warnings" >"$work/written"
    stop_server
    "$CHATSPOOL" check >/dev/null
    "$CHATSPOOL" export ccccccccccc 2>>"$work/warnings" | cmp - "$work/written" || fail "what $where writes is read differently here"
  done
  [ "$(wc -l <"$work/written")" = 10000 ] || fail "$where lost messages"
  pass "$where gives the same bytes from both stores, writes to them, and relays chat"
}

# Debian's armhf C library is for ARMv7, so this borrows armel's. That passes floats in other registers, which spoils
# the few calls into libm. They only set the pace of requests.
works_on_armv6() {
  patchelf --set-interpreter /lib/ld-linux.so.3 --replace-needed ld-linux-armhf.so.3 ld-linux.so.3 --output "$work/armv6" "$1"
  works "armhf on a Pi Zero's processor" qemu-arm -cpu arm1176 -L /usr/arm-linux-gnueabi "$work/armv6"
}

start_fake
write_stores
start_tls
for package in "$dist"/*.deb; do
  architecture=$(dpkg-deb -f "$package" Architecture)
  dpkg-deb -x "$package" "$work/$architecture"
  binary=$work/$architecture/usr/bin/chatspool
  tar -xzOf "${package%.deb}.tar.gz" --wildcards '*/bin/chatspool' | cmp - "$binary"
  # A Pi 5 has pages of 16 KiB.
  [ "$architecture" = amd64 ] || expect "segments aligned to under 16 KiB" "" "$(readelf -lW "$binary" | grep 'LOAD.* 0x[12]000$' || true)"
  case $architecture in
    "$(dpkg --print-architecture)") works "$architecture" "$binary" ;;
    arm64) works "arm64 on a Pi 3's processor" qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu "$binary" ;;
    armhf)
      works "armhf on a Pi 2's processor" qemu-arm -cpu cortex-a7 -L /usr/arm-linux-gnueabihf "$binary"
      works_on_armv6 "$binary"
      ;;
    *) fail "$architecture cannot be run here" ;;
  esac
done
