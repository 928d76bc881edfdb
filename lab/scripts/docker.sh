# Starts dockerd in a node, in a cgroup namespace of its own. Run again, it restarts a stopped engine.
set -eu
if ! mountpoint -q /sys/fs/cgroup; then
  mount_cgroups
fi
if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
  # Version 2 hands controllers down only from a group that holds no process.
  mkdir -p /sys/fs/cgroup/engine
  echo $$ >/sys/fs/cgroup/engine/cgroup.procs
  for controller in $(</sys/fs/cgroup/cgroup.controllers); do
    echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control || true
  done
fi
if ! mountpoint -q /var/lib/docker; then
  # An overlay cannot be the upper layer of another.
  mkdir -p /var/lib/docker
  mount -t tmpfs tmpfs /var/lib/docker
fi

wait_for() {
  for _ in {1..1200}; do "$@" >/dev/null 2>&1 && return; sleep 0.05; done
  tail -n 20 /var/log/dockerd.log >&2
  return 1
}
ping_engine() { curl --fail --unix-socket /run/docker.sock http://docker/_ping; }
if ! ping_engine >/dev/null 2>&1; then
  # Left to start containerd itself, dockerd waits a second before it looks for it.
  pgrep -x containerd >/dev/null || setsid -f containerd </dev/null >>/var/log/dockerd.log 2>&1
  wait_for test -S /run/containerd/containerd.sock
  setsid -f dockerd --containerd /run/containerd/containerd.sock --exec-opt native.cgroupdriver=cgroupfs \
    </dev/null >>/var/log/dockerd.log 2>&1
  wait_for ping_engine
fi
