# shellcheck shell=bash source-path=SCRIPTDIR
# `make install` and the .deb hold what they should, and the unpacked binary works. Nothing is installed.
. packaging/checks/common.sh
need readelf:binutils

packaging/install "$CHATSPOOL" /usr/local "$work/root"
grep -qx 'ExecStart=/usr/local/bin/chatspool serve' "$work/root/usr/local/lib/systemd/system/chatspool.service"
echo CHATSPOOL_GRACE=1s >>"$work/root/etc/chatspool/chatspool.env"
packaging/install "$CHATSPOOL" /usr/local "$work/root"
packaging/uninstall /usr/local "$work/root" >/dev/null
expect "what uninstall leaves" ./etc/chatspool/chatspool.env "$(cd "$work/root" && find . -type f)"
grep -qx CHATSPOOL_GRACE=1s "$work/root/etc/chatspool/chatspool.env" || fail "installing again lost a setting"
pass "install keeps the settings, and uninstall leaves nothing else"

dpkg-deb -x "$(XZ_LEVEL=0 packaging/deb "$CHATSPOOL" "$work")" "$work/deb"
for file in man/man1/chatspool{,-serve,-doctor}.1.gz bash-completion/completions/chatspool \
  zsh/vendor-completions/_chatspool fish/vendor_completions.d/chatspool.fish; do
  [ -s "$work/deb/usr/share/$file" ] || fail "the package lacks $file"
done
reference=$(grep -o '/usr/share/[^ ]*' "$work/deb/usr/share/chatspool/chatspool.env")
cmp packaging/systemd/chatspool.env "$work/deb$reference" || fail "the settings file does not lead to the list of settings"
expect "libraries beyond the C runtime's" "" \
  "$(readelf -d "$work/deb/usr/bin/chatspool" | grep NEEDED | grep -vE '\[(libc|libm|libdl|libpthread|libgcc_s|ld-linux[a-z0-9-]*)\.so' || true)"
start_fake
start_server env -C / "$work/deb/usr/bin/chatspool" serve
relays_and_serves_pages "$url"
pass "the package's binary relays chat and serves the pages"
