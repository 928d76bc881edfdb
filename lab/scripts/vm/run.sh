# Runs a virtual machine on the controller's bridge, and ends it when standard input closes.
# With $saved it goes on from the saved state, and what it writes is thrown away.
set -eu
nsenter --target "$controller" --net ip -batch - <<END
tuntap add $name mode tap
link set $name master br0 up
END
# qemu is the image's. Its throw-away disk is a deleted file in /var/tmp.
mount --rbind /dev "$image/dev"
mount --bind "$folder" "$image/srv"
mount --bind "$directory" "$image/var/tmp"
options=(root=/dev/vda rootfstype=ext4 rw console=ttyS0 quiet security=selinux net.ifnames=0)
options+=(mitigations=off nowatchdog no_timer_check cryptomgr.notests init_on_alloc=0 udev.event_timeout=900)
options+=(module_blacklist=cfg80211)
setpriv --pdeathsig KILL nsenter --target "$controller" --net chroot "$image" \
  qemu-system-x86_64 -nodefaults -display none -accel tcg -cpu Nehalem -m 2048 \
  -kernel /srv/kernel -initrd /srv/initrd -append "${options[*]}" \
  -drive "file=/srv/disk,format=raw,if=virtio,cache=unsafe${saved:+,snapshot=on}" ${saved:+-incoming file:/srv/state} \
  -netdev "tap,id=net,ifname=$name,script=no,downscript=no" -device "virtio-net-pci,netdev=net,mac=$mac,romfile=" \
  -device virtio-rng-pci -serial "file:/var/tmp/$name.console" \
  -monitor "unix:/var/tmp/$name.monitor,server=on,wait=off" \
  -chardev "socket,id=lab,path=/var/tmp/$name.port,server=on,wait=off" \
  -device virtio-serial-pci -device virtserialport,chardev=lab,name=lab </dev/null >&2 &
qemu=$!

until [[ -S $directory/$name.port ]]; do
  kill -0 $qemu
  sleep 0.05
done
echo $qemu
read -r || true
kill -KILL $qemu || true
wait
rm -f "$directory/$name".{port,monitor}
nsenter --target "$controller" --net ip link delete "$name"
