# Holds the controller's network and mount namespaces until standard input closes.
set -eu
ip -batch - <<END
link set lo up
link add br0 address 02:00:0a:4d:00:01 type bridge mcast_snooping 0
addr add 10.77.0.1/16 dev br0
addr add fd77::1/64 dev br0 nodad
link set br0 up
END
# OpenSSH finds ~/.ssh through the password file, not through HOME.
awk -F: -v OFS=: -v home="$directory/home" '$3 == 0 {$6 = home} 1' /etc/passwd >"$directory/passwd"
mount --bind "$directory/passwd" /etc/passwd
mount --bind "$directory/hosts" /etc/hosts
: >"$directory/empty"
mount --bind "$directory/empty" /etc/ssh/ssh_config
# A command starts only if it finds this descriptor open once it is inside: see as_controller().
exec 9</
echo $$
read -r || true
exec 9<&-

# Only what the lab started is in this namespace: background jobs, ssh's control masters.
# One of them may fork while the list is read, so look again until none is left.
found=yes
while [[ $found ]]; do
  found=
  for process in /proc/[0-9]*; do
    if [[ $process != /proc/$$ && $process/ns/net -ef /proc/$$/ns/net ]]; then
      kill -KILL "${process#/proc/}" && found=yes
    fi
  done
done
