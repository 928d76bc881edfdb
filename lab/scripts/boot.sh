# Process 1 of a node: puts its file systems together, moves into them and starts sshd.
set -eu
source "${0%/*}/cgroups.sh"
# A mount that a user namespace has inherited cannot become its root.
mount --rbind "$directory/mnt/root" "$directory/mnt/root"
cd "$directory/mnt/root"

mount -t proc proc proc
mount --bind proc/sys/net proc/sys/net
# Of the kernel's settings, only net.* belongs to this node alone.
for shared in sys sysrq-trigger irq; do
  [[ -e proc/$shared ]] || continue
  mount --rbind proc/$shared proc/$shared
  mount -o remount,bind,ro proc/$shared
done
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 tmpfs run
mkdir dev/pts dev/shm run/sshd run/old
mkdir -m 1777 run/lock
mount -t devpts -o newinstance,ptmxmode=666,gid=5,mode=620 devpts dev/pts
mount -t tmpfs tmpfs dev/shm
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

if [[ ${users-} ]]; then
  # Each user namespace has its own binfmt_misc. Before Linux 6.7 the mount is refused.
  mkdir run/binfmt
  mount -t binfmt_misc binfmt_misc run/binfmt
  # F opens qemu now, and C keeps sudo's setuid.
  sed "s|:/usr/[^:]*:[A-Z]*$|:$PWD/usr/bin/qemu-aarch64-static:POCF|" usr/lib/binfmt.d/qemu-aarch64.conf >run/binfmt/register
fi

while read -r share; do
  [[ $share ]] || continue
  mkdir -p ".$share"
  mount --bind -o ro "$share" ".$share"
done <<<"$shares"

cp "$directory"/ssh_host_ed25519_key{,.pub} etc/ssh/
key=$(<"$directory/home/.ssh/id_ed25519.pub")
pivot_root . run/old
hash -r
umount -l /run/old
rmdir /run/old
exec >/var/log/boot.log 2>&1

hostname "$name"
echo "$name" >/etc/hostname
printf '127.0.0.1\tlocalhost\n127.0.1.1\t%s\n::1\tlocalhost ip6-localhost\n' "$name" >/etc/hosts
: >/etc/resolv.conf
(
  umask 077
  mkdir -p {/root,/home/ops}/.ssh
  echo "$key" >/root/.ssh/authorized_keys
  echo "$key" >/home/ops/.ssh/authorized_keys
  chown -R ops: /home/ops/.ssh
)

if [[ $cgroups ]]; then
  mount_cgroups
  # Each of these would reach past the node, or wait for hardware.
  for unit in systemd-{sysctl,binfmt,modules-load,random-seed,remount-fs,pstore}.service \
    sys-{kernel-{debug,tracing,config},fs-fuse-connections}.mount dev-hugepages.mount \
    proc-sys-fs-binfmt_misc.{automount,mount} getty.target timers.target \
    {NetworkManager,networking}.service cloud-init.target; do
    mkdir -p /run/systemd/system
    ln -s /dev/null "/run/systemd/system/$unit"
  done
  exec env -i container=lab /sbin/init
fi
env -i /usr/sbin/sshd -E /var/log/sshd.log
# A waiting bash reaps orphans, as process 1 must.
exec -a init env -i bash -c 'while :; do sleep infinity & wait $!; done'
