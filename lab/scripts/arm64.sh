# Runs once in the image, and puts Arm builds in the place of the programs that a login, the agent and a job run.
# The firewalls and Docker stay the machine's: qemu passes on neither netfilter's calls nor runc's.
programs=(openssh-server sudo bash dash coreutils libc-bin python3.11-minimal libpython3.11-stdlib busybox-static)
mkdir -p /tmp/arm/{lists,archives/partial,libraries,root/usr/{bin,sbin,lib}}
cd /tmp/arm
ln -s usr/{bin,sbin,lib} root/
options=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root -o Dir::Cache=$PWD)
options+=(-o Dir::State::Lists=$PWD/lists -o Dir::State::status=/dev/null)
apt-get "${options[@]}" update
apt-get "${options[@]}" install --yes --download-only "${programs[@]}"
for package in archives/*.deb; do
  dpkg-deb --extract "$package" libraries
done
cp -a libraries/{,usr/}lib/*aarch64* root/usr/lib/
for program in "${programs[@]}"; do
  dpkg-deb --fsys-tarfile archives/"$program"_*.deb | tar -x --keep-directory-symlink -C root
done
rm -r root/usr/share

# qemu tells the agent that the kernel has no nftables, so only the older kind of rule can be seen.
update-alternatives --set iptables /usr/sbin/iptables-legacy
update-alternatives --set ip6tables /usr/sbin/ip6tables-legacy
# No device can be made in a user namespace, so some are laid ready outside it: see node.sh.
cat >root/usr/bin/mknod <<'END'
#!/bin/bash
mode=644
[[ $1 != -m ]] || { mode=$2; shift 2; }
spares=(/dev/.spare/"$2-$3-$4"-*)
mv "$spares" "$1" && chmod "$mode" "$1"
END
find /usr/bin /usr/sbin -name 'qemu-*-static' ! -name qemu-aarch64-static -delete
# After the copy, bash and rm are Arm's, and nothing here runs them.
cp /usr/bin/rm .
cp -a --remove-destination root/usr /
./rm -r /tmp/arm
