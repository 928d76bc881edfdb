# Wires one node to the controller's bridge, boots it, and ends it when standard input closes.
set -eu
ip -batch - <<END
link set lo up
link add eth0 address $mac type veth peer name $name netns $controller
addr add $address/16 dev eth0
addr add $address6/64 dev eth0 nodad
link set eth0 up
route add default via 10.77.0.1
END
nsenter --target "$controller" --net ip link set "$name" master br0 up

# Everything the node writes lands in this file system, which ends with the mount namespace.
mount -t tmpfs tmpfs "$directory/mnt"
cd "$directory/mnt"
mkdir upper work root
mount -t overlay overlay -o "lowerdir=$image,upperdir=$PWD/upper,workdir=$PWD/work" root
mount -t tmpfs -o mode=755 tmpfs root/dev
cp -a /dev/{null,zero,full,random,urandom,tty} root/dev/
if [[ ${users-} ]]; then
  # No device can be made in a user namespace. The node's mknod hands these out.
  mkdir root/dev/.spare
  for spare in c-1-{5,7}-{1..24}; do mknod root/dev/.spare/$spare c 1 ${spare:4:1}; done
fi
(
  for cgroup in $cgroups; do echo $BASHPID >"$cgroup/cgroup.procs"; done
  # The clock and the kernel's modules belong to the machine.
  exec ${users:+nsenter --user=$users} setpriv --pdeathsig KILL --bounding-set -sys_time,-sys_module,-sys_rawio \
    unshare --mount --uts --ipc --cgroup --pid --fork --kill-child bash "${0%/*}/boot.sh"
) </dev/null >&2 &
parent=$!

for ((tries = 0; ; tries++)); do
  ((tries < 6000)) && kill -0 $parent || exit 1
  init=$(pgrep --parent $parent) && break
  sleep 0.02
done
until [[ -s /proc/$init/root/run/sshd.pid && /proc/$init/root/proc/1/ns/pid -ef /proc/$init/ns/pid ]]; do
  ((tries++ < 6000)) && kill -0 $parent || exit 1
  sleep 0.02
done
echo "$init"
read -r || true
kill -KILL "$init" || true
wait
