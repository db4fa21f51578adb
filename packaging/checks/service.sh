# shellcheck shell=bash source-path=SCRIPTDIR
# Boots Debian in a virtual machine that has no network, and runs service-guest.sh there. VM_ROOT keeps its files.
# With OLD_DEB, the package of an earlier release, it begins by upgrading that.
. packaging/checks/common.sh
[ -z "$as_root" ] || fail "this needs root, for debootstrap"
need debootstrap:debootstrap qemu-system-x86_64:qemu-system-x86 mkfs.ext4:e2fsprogs

root=${VM_ROOT:-$TARGET/vm}
[ -e "$root/vmlinuz" ] || debootstrap --variant=minbase \
  --include=systemd,systemd-sysv,udev,dbus,curl,ca-certificates,sudo,procps,linux-image-cloud-amd64 \
  "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$root" >/dev/null
cp "${DEB:-$TARGET/deb/chatspool_$("$CHATSPOOL" --version | cut -d' ' -f2)_amd64.deb}" "$root/opt/chatspool.deb"
rm -f "$root/opt/old.deb"
[ -z "${OLD_DEB:-}" ] || cp "$OLD_DEB" "$root/opt/old.deb"
cp "$FAKE" packaging/checks/service-guest.sh "$root/opt/"
cat >"$root/etc/systemd/system/check.service" <<END
[Unit]
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStart=sh -c 'bash /opt/service-guest.sh 2>&1 | cat'
StandardOutput=tty
StandardError=tty
TTYPath=/dev/ttyS0
END
mkfs.ext4 -q -d "$root" "$work/root" 2G >/dev/null
mkfs.ext4 -q "$work/data" 1G >/dev/null

timeout 900 qemu-system-x86_64 -accel tcg -m 1G -nic none -display none -serial stdio -no-reboot \
  -drive "file=$work/root,format=raw,if=virtio" -drive "file=$work/data,format=raw,if=virtio" \
  -kernel "$root/vmlinuz" -initrd "$root/initrd.img" \
  -append 'root=/dev/vda rw quiet console=ttyS0 systemd.wants=check.service systemd.mask=getty.target' </dev/null |
  tee "$work/console"
grep -q '^all passed' "$work/console"
