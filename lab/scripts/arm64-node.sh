# Runs node.sh with a user namespace for the node. Only there does the kernel hand Arm programs to qemu.
set -eu
setpriv --pdeathsig KILL unshare --user --net sleep infinity </dev/null >&2 &
while [[ /proc/$!/ns/user -ef /proc/$$/ns/user ]]; do sleep 0.01; done
echo '0 0 65536' | tee /proc/$!/{uid,gid}_map >/dev/null
exec 7</proc/$!/ns/user 8</proc/$!/ns/net
kill $!
users=/proc/$$/fd/7 exec nsenter --net=/proc/$$/fd/8 bash "${0%/*}/node.sh"
