# Makes a restored virtual machine one node: NAME MAC ADDRESS ADDRESS6 PUBLIC_KEY, and the host key as input.
set -eu
name=$1 mac=$2 address=$3 address6=$4 key=$5
hostname "$name"
echo "$name" >/etc/hostname
printf '127.0.0.1\tlocalhost\n127.0.1.1\t%s\n::1\tlocalhost ip6-localhost\n' "$name" >/etc/hosts
cat >/etc/systemd/network/10-eth0.network <<END
[Match]
Name=eth0

[Network]
Address=$address/16
Address=$address6/64
Gateway=10.77.0.1
IPv6AcceptRA=no
END
(
  umask 077
  cat >/etc/ssh/ssh_host_ed25519_key
  mkdir -p {/root,/home/ops}/.ssh
  echo "$key" >/root/.ssh/authorized_keys
  echo "$key" >/home/ops/.ssh/authorized_keys
  chown -R ops: /home/ops/.ssh
)
restorecon -FR /etc/{hosts,hostname,ssh,systemd/network} {/root,/home/ops}/.ssh
ip link set eth0 address "$mac"
networkctl reload
systemctl start ssh
until ip -o address show eth0 -tentative | grep -q " $address6/"; do sleep 0.5; done
