# shellcheck shell=bash
# Runs as root inside the virtual machine of service.sh, and lives through a package's life.
set -euo pipefail
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; journalctl -u chatspool -n 30 --no-pager' ERR
export SYSTEMD_PAGER='' SYSTEMD_COLORS=0 NO_COLOR=1
eventually() { for _ in $(seq 240); do "$@" >/dev/null 2>&1 && return; sleep 0.5; done; false; }
unit() { systemctl show chatspool --value -p "$1"; }
says() { [[ $(unit "$1") =~ ^$2$ ]]; }
logged() { journalctl -u chatspool -q --grep "$@"; }
relays() { [ "$(grep -c -m3 '^event: message' < <(curl -sN -m 60 "$@" 'localhost:3000/v1/stream?channel=@demo&backfill=0'))" = 3 ]; }
owns_its_folder() { ! find /var/lib/chatspool ! -user chatspool ! -name lost+found | grep .; }
install_package() { dpkg -i /opt/chatspool.deb >/dev/null; }

echo "127.0.0.1 $HOSTNAME" >>/etc/hosts
/opt/fake-youtube --listen 127.0.0.1:9000 >/dev/null 2>&1 &
export CHATSPOOL_UPSTREAM_URL=http://127.0.0.1:9000
mkdir /etc/systemd/system/chatspool.service.d
printf '[Service]\nEnvironment=CHATSPOOL_UPSTREAM_URL=%s\nWatchdogSec=12\n' "$CHATSPOOL_UPSTREAM_URL" \
  >/etc/systemd/system/chatspool.service.d/check.conf

for setting in '' CHATSPOOL_PRIVATE=true; do
  [ -e /opt/old.deb ] || break
  apt-get install -qq /opt/old.deb >/dev/null
  [ -z "$setting" ] || { echo "$setting" >>/etc/chatspool/chatspool.env && systemctl restart chatspool; }
  chatspool follow @demo
  chatspool fetch demoReplay1
  chatspool export demoReplay1 >/root/before.jsonl
  key=$(chatspool keys add bot)
  # With no input, a question makes apt fail.
  apt-get install -qq /opt/chatspool.deb </dev/null >/dev/null
  says ActiveState active
  cmp "/proc/$(unit MainPID)/exe" /usr/bin/chatspool
  [ "$(grep -z ^CHATSPOOL_PRIVATE "/proc/$(unit MainPID)/environ" | tr -d '\0')" = "$setting" ]
  [ "$(ls /etc/chatspool)" = chatspool.env ]
  curl -fs -H "Authorization: Bearer $key" localhost:3000/v1/rooms/demoReplay1/export | cmp - /root/before.jsonl
  chatspool follow | grep @demo >/dev/null
  relays -H "Authorization: Bearer $key"
  echo "ok: an upgrade of the running $(dpkg-deb -f /opt/old.deb Version) keeps messages, follows, keys and ${setting:-default settings}"
  dpkg -P chatspool >/dev/null
  rm -r /var/lib/chatspool
done

install_package
says ActiveState active
says UnitFileState enabled
echo "CHATSPOOL_UPSTREAM_URL=$CHATSPOOL_UPSTREAM_URL" >>/etc/chatspool/chatspool.env
sudo chatspool follow @demo
relays
curl -fs localhost:3000/ | grep -i '<html' >/dev/null
sudo chatspool doctor @demo
sudo chatspool health --strict
eventually says StatusText 'Healthy: [1-9].*'
logged 'listening on' -p info..info
echo "ok: installed, it relays chat and serves the dashboard. $(unit StatusText)"

echo 'CHATSPOOL_ADMIN_TOKEN="a token from the settings file"' >>/etc/chatspool/chatspool.env
rm /var/lib/chatspool/admin-token
systemctl restart chatspool
sudo chatspool backup /root/backup.redb
systemctl stop chatspool
says Result success
sudo chatspool fetch demoReplay1
owns_its_folder
sudo chatspool export demoReplay1 -o /root/replay.jsonl
echo "ok: sudo works with a token in the settings, and while the service is stopped"

# As docs/deploy.md moves the store to another disk.
mount /dev/vdb /mnt && cp -a /var/lib/chatspool/. /mnt && umount /mnt && mount /dev/vdb /var/lib/chatspool
systemctl start chatspool
relays
fsfreeze --freeze /var/lib/chatspool
curl -sN -m 5 'localhost:3000/v1/stream?channel=@demo' >/dev/null || true
eventually logged 'Watchdog timeout'
fsfreeze --unfreeze /var/lib/chatspool
eventually says NRestarts 1
eventually says ActiveState active
logged 'recovering the store' >/dev/null
relays
echo "ok: on a frozen disk the watchdog restarts it, and it recovers"

before=$(unit MainPID)
install_package
says ActiveState active
[ "$(unit MainPID)" != "$before" ]
dpkg -r chatspool >/dev/null
says ActiveState inactive
grep -q ^CHATSPOOL_ADMIN_TOKEN /etc/chatspool/chatspool.env
dpkg -P chatspool
install_package
echo "CHATSPOOL_UPSTREAM_URL=$CHATSPOOL_UPSTREAM_URL" >>/etc/chatspool/chatspool.env
sudo chatspool export demoReplay1 | cmp - /root/replay.jsonl
echo "ok: upgrade, removal and purge keep all $(wc -l </root/replay.jsonl) messages of a room"

systemctl stop chatspool
install -m 600 -o chatspool -g chatspool /root/backup.redb /var/lib/chatspool/chatspool.redb
systemctl start chatspool
relays
echo "ok: a backup restores"

systemctl stop chatspool
refuses() { local said; ! said=$(sudo chatspool "${@:2}" 2>&1) && [[ $said == *"$1"* ]]; }
refuses 'sudo systemctl start chatspool' doctor
refuses 'sudo systemctl start chatspool' dashboard
systemd-run -q --unit by-hand sudo chatspool serve
eventually sudo chatspool dashboard
systemctl stop by-hand
owns_its_folder
echo CHATSPOOL_DATA_DIR=/srv/chatspool >>/etc/chatspool/chatspool.env
refuses 'must belong to its user' follow @demo
install -d -m 700 -o chatspool -g chatspool /srv/chatspool
sudo chatspool follow @demo 2>&1 | grep 'sudo systemctl start chatspool' >/dev/null
echo ReadWritePaths=/srv/chatspool >>/etc/systemd/system/chatspool.service.d/check.conf
systemctl daemon-reload
systemctl start chatspool
sudo chatspool follow | grep @demo >/dev/null
echo "ok: root leaves nothing that the service cannot open, by serving or in another folder"

before=$(unit MainPID)
kill -HUP "$before"
eventually logged 'ignored SIGHUP'
says MainPID "$before"
kill -TERM "$before"
eventually says NRestarts 1
eventually says ActiveState active
echo "ok: it ignores SIGHUP, and comes back after a stray SIGTERM"

stays_down() { ! systemctl restart chatspool 2>/dev/null && sleep 8 && says ActiveState failed && logged "$1" >/dev/null; }
echo CHATSPOOL_LISTEN=127.0.0.1:9000 >>/etc/chatspool/chatspool.env
stays_down 'cannot listen.*CHATSPOOL_LISTEN'
echo CHATSPOOL_LISTEN= >>/etc/chatspool/chatspool.env
mv /srv/chatspool/chatspool.redb /root/whole.redb
install -m 600 -o chatspool /dev/null /srv/chatspool/chatspool.redb
stays_down 'damaged'
mv /root/whole.redb /srv/chatspool/chatspool.redb
flock /srv/chatspool/chatspool.redb sleep 20 &
systemctl restart chatspool 2>/dev/null || true
eventually says ActiveState active
logged 'another process has it open' >/dev/null
echo "ok: a taken port and a damaged store leave it down, and it waits for a store that is in use"

echo 'export CHATSPOOL_PRIVATE=true' >>/etc/chatspool/chatspool.env
sudo chatspool doctor | grep 'export CHATSPOOL_PRIVATE is not a setting' >/dev/null
echo "ok: doctor names a line of the settings that systemd skips"

echo CHATSPOOL_GRACE=soon >>/etc/chatspool/chatspool.env
systemctl restart chatspool 2>/dev/null || true
says ActiveState failed
logged 'invalid value.*CHATSPOOL_GRACE'
echo "all passed"
