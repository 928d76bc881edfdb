# Runs once, inside a virtual machine's new disk.
mktirfs -o /initrd -m no -M no --include-modules=virtio_pci,virtio_blk,virtio_console,virtio_net,ext4 "$(ls /lib/modules)"
echo '/dev/vda / ext4 defaults 0 0' >/etc/fstab
sed -i 's/^SELINUX=.*/SELINUX=enforcing/' /etc/selinux/config
: >/etc/resolv.conf

# Debian's policy lets firewalld and networkd answer nobody on D-Bus. It also takes back the soft limits that
# PAM gives a login, and Docker a container, and keeps Docker from mounting the node's files.
cat >/tmp/lab.cil <<'END'
(allow domain domain (dbus (send_msg)))
(allow dockerd_t spc_t (process (rlimitinh)))
(allow dockerd_t file_type (file (mounton)))
(allow dockerd_t file_type (dir (mounton)))
(allow sshd_t unconfined_t (process (rlimitinh)))
END
semodule --noreload --install /tmp/lab.cil
rm /tmp/lab.cil

cd /etc/systemd
cat >system/lab-serve.service <<'END'
[Unit]
StartLimitIntervalSec=0
[Service]
ExecStart=/usr/sbin/lab-serve
SELinuxContext=unconfined_u:unconfined_r:unconfined_t:s0-s0:c0.c1023
# What a test has started ends when the machine does.
KillMode=process
# Until udev has made the port.
Restart=always
RestartSec=5
[Install]
WantedBy=multi-user.target
END
mkdir -p system.conf.d system-generators system/{ssh,systemd-udev-trigger}.service.d
printf '[Unit]\nConditionPathExists=/etc/ssh/ssh_host_ed25519_key\n' >system/ssh.service.d/lab.conf
printf '[Manager]\nDefaultTimeoutStartSec=900\nDefaultDeviceTimeoutSec=900\n' >system.conf.d/lab.conf
systemctl enable lab-serve systemd-networkd
systemctl set-default multi-user.target
systemctl disable ufw iwpmd

# Under emulation each of these costs seconds at every boot, or at every login.
printf '[Service]\nExecStart=\nExecStart=udevadm trigger --action=add -s net -s virtio-ports\n' \
  >system/systemd-udev-trigger.service.d/lab.conf
systemctl mask {timers,getty}.target {ldconfig,e2scrub_reap,apparmor,modprobe@,user@}.service \
  systemd-{networkd-wait-online,network-generator,networkd-persistent-storage,udev-load-credentials}.service \
  systemd-{hwdb-update,journal-catalog-update,journal-flush,pstore,binfmt,firstboot,random-seed}.service \
  systemd-{sysusers,update-done,tmpfiles-setup-dev-early}.service \
  {dev-hugepages,sys-fs-fuse-connections,sys-kernel-{config,debug,tracing},tmp}.mount
for name in debug getty gpt-auto hibernate-resume run ssh system-update sysv tpm2; do
  ln -s /dev/null "system-generators/systemd-$name-generator"
done
