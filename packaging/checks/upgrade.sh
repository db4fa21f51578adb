# shellcheck shell=bash source-path=SCRIPTDIR
# dpkg upgrades the package in a scratch root without a question, and keeps the owner's settings and data.
# OLD_DEB is the package of 0.1.0. Without it, one is made that holds only that release's conffile.
. packaging/checks/common.sh
need readelf:binutils systemd-sysusers:systemd
# Only root can run dpkg in another root.
[ -z "$as_root" ] || { sudo --preserve-env bash "$0"; exit; }

# Commands open a data folder as its owner.
chmod 755 "$work"
root=$work/root
settings=$root/etc/chatspool/chatspool.env
data=$root/var/lib/chatspool

# Just what the maintainer scripts run. The helper that enables a unit needs Perl, and `check-service` covers it.
make_root() {
  local tool
  rm -rf "$root"
  mkdir -p "$root"/{bin,dev,etc,var/lib/dpkg/{info,updates}}
  touch "$root"/{dev/null,var/lib/dpkg/status}
  for tool in sh install md5sum rm rmdir systemd-sysusers true; do
    cp "$(type -P $tool)" "$root/bin/"
    ldd "$(type -P $tool)" | grep -o '/[^ ]*' | xargs cp --parents -L -t "$root"
  done
  cp "$root/bin/true" "$root/bin/deb-systemd-helper"
}

# With no input, a question makes dpkg fail.
run_dpkg() { dpkg --root="$root" --log="$work/dpkg.log" --force-depends "$@" </dev/null >"$work/said" 2>&1 || fail "$(cat "$work/said")"; }

# Usage: repack VERSION FOLDER
repack() {
  sed -i "s/^Version: .*/Version: $1/" "$2/DEBIAN/control"
  dpkg-deb -Znone --build "$2" "$work/$1.deb" >/dev/null
  echo "$work/$1.deb"
}

# No script runs the binary, and a debug build is large.
dpkg-deb -R "$(XZ_LEVEL=0 packaging/deb "$CHATSPOOL" "$work")" "$work/new"
: >"$work/new/usr/bin/chatspool"
new=$(repack "$("$CHATSPOOL" --version | cut -d' ' -f2)" "$work/new")
initial=$(cat "$work/new/usr/share/chatspool/chatspool.env")
echo '# A setting of a later release.' | tee -a "$work"/new/usr/share/{chatspool/chatspool.env,doc/chatspool/settings.env} >/dev/null
later=$(repack 999 "$work/new")

old=${OLD_DEB:-}
if [ -z "$old" ]; then
  install -D -m 644 "$work/new/DEBIAN/control" "$work/old/DEBIAN/control"
  install -D -m 600 packaging/checks/settings-0.1.0.env "$work/old/etc/chatspool/chatspool.env"
  echo /etc/chatspool/chatspool.env >"$work/old/DEBIAN/conffiles"
  old=$(repack 0.1.0 "$work/old")
fi

# Usage: settings_are WHEN TEXT
settings_are() {
  expect "the settings $1" "$2" "$(cat "$settings")"
  expect "the files in /etc/chatspool $1" "600 chatspool.env" "$(find "$root/etc/chatspool" -type f -printf '%m %f\n')"
}

# As a server of 0.1.0 leaves its folder.
write_data() {
  mkdir -p "$data"
  gunzip <tests/reliability/formats/1.redb.gz >"$data/chatspool.redb"
  echo the-token-that-0.1.0-made >"$data/admin-token"
  chown --reference="$data" "$data"/*
  written=$(describe_data)
}
describe_data() { (cd "$data" && stat -c '%n %u:%g %a' . ./* && md5sum ./*); }

purge() {
  run_dpkg --purge chatspool
  [ ! -e "$root/etc/chatspool" ] || fail "a purge left the settings"
  expect "the data folder, after all that" "$written" "$(describe_data)"
  expect "messages that this release reads there" "$(wc -l <tests/reliability/formats/1.jsonl)" \
    "$("$CHATSPOOL" search --data-dir "$data" --json 2>"$work/said" | wc -l)"
}

for first in "$old" "$new"; do
  make_root
  run_dpkg -i "$first"
  write_data
  echo CHATSPOOL_PRIVATE=true >>"$settings"
  edited=$(cat "$settings")
  run_dpkg --unpack "$new"
  settings_are "in the middle of an upgrade" "$edited"
  run_dpkg --configure chatspool
  settings_are "after an upgrade" "$edited"
  run_dpkg -i "$later"
  settings_are "after a second upgrade" "$edited"
  run_dpkg --remove chatspool
  settings_are "after removal" "$edited"
  run_dpkg -i "$later"
  settings_are "after installing again" "$edited"
  purge
  pass "data and edits made under $(dpkg-deb -f "$first" Version) outlive upgrades and removal, and no question is asked"

  make_root
  run_dpkg -i "$first"
  write_data
  run_dpkg -i "$new"
  settings_are "that were never edited" "$initial"
  expect "conffiles" "" "$(dpkg-query --root="$root" -W -f '${Conffiles}' chatspool)"
  purge
  pass "untouched settings of $(dpkg-deb -f "$first" Version) end as the short file, which is no conffile"
done
