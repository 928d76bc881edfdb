# Runs once in the image, and makes it behave like a hardened member of Red Hat's family (RHEL, Rocky, openEuler,
# Kylin). The programs stay Debian's builds.
cat >/usr/lib/os-release <<'END'
NAME="Rocky Linux"
VERSION="9.4 (lab)"
ID="rocky"
ID_LIKE="rhel centos fedora"
VERSION_ID="9.4"
PLATFORM_ID="platform:el9"
PRETTY_NAME="Rocky Linux 9.4 (lab)"
END
echo 'Rocky Linux release 9.4 (lab)' >/etc/redhat-release
ln -s redhat-release /etc/system-release
ln -sf bash /usr/bin/sh
mkdir -p /usr/libexec
ln -s ../bin/python3 /usr/libexec/platform-python
# A host name that no file or server knows gives the node's own addresses.
sed -i 's/^hosts:.*/hosts: files dns myhostname/' /etc/nsswitch.conf

# Start-up files. Bash reads no system file by itself: ~/.bashrc reads /etc/bashrc, and never returns early.
rm -f /etc/bash.bashrc /etc/default/locale /etc/profile.d/* {/etc/skel,/root,/home/ops}/.{profile,bashrc,bash_logout}
cat >/etc/profile <<'END'
for folder in /usr/local/sbin /usr/sbin; do
    case :$PATH: in *:$folder:*) ;; *) PATH=$PATH:$folder ;; esac
done
HOSTNAME=$(uname -n) HISTSIZE=1000 MAIL=/var/spool/mail/$USER
export PATH HOSTNAME HISTSIZE MAIL
for part in /etc/profile.d/*.sh; do
    [ -r "$part" ] || continue
    case $- in *i*) . "$part" ;; *) . "$part" >/dev/null ;; esac
done
unset folder part
if [ -n "${BASH_VERSION-}" ]; then
    . /etc/bashrc
fi
END
cat >/etc/bashrc <<'END'
if [ -z "$BASHRCSOURCED" ]; then
    BASHRCSOURCED=Y
    [ -z "$PS1" ] || PS1='[\u@\h \W]\$ '
    if ! shopt -q login_shell; then
        SHELL=/bin/bash
        for part in /etc/profile.d/*.sh; do
            [ -r "$part" ] || continue
            if [ -n "$PS1" ]; then . "$part"; else . "$part" >/dev/null; fi
        done
        unset part
    fi
fi
umask 0077
END
cat >/etc/skel/.bashrc <<'END'
if [ -f /etc/bashrc ]; then
    . /etc/bashrc
fi
case $PATH in *"$HOME/.local/bin:$HOME/bin:"*) ;; *) PATH=$HOME/.local/bin:$HOME/bin:$PATH ;; esac
export PATH
if [ -d ~/.bashrc.d ]; then
    for part in ~/.bashrc.d/*; do
        [ ! -f "$part" ] || . "$part"
    done
fi
unset part
END
cat >/etc/skel/.bash_profile <<'END'
if [ -f ~/.bashrc ]; then
    . ~/.bashrc
fi
END
install -m 644 -t /root /etc/skel/.bash{rc,_profile}
install -m 644 -o ops -g ops -t /home/ops /etc/skel/.bash{rc,_profile}
printf '%s\n' "alias rm='rm -i'" "alias cp='cp -i'" "alias mv='mv -i'" >>/root/.bashrc
printf '%s\n' 'export LANG=${LANG:-C.UTF-8}' 'umask 0077' >/etc/profile.d/lang.sh
echo 'readonly TMOUT=900; export TMOUT' >/etc/profile.d/tmout.sh
cat >/etc/profile.d/system-info.sh <<'END'
printf '\nWelcome to %s\n\nSystem load: \t%s\n\n' "$(uname -r)" "$(cut -d' ' -f1 /proc/loadavg)"
END

# Accounts and logins.
sed -i 's/^UMASK.*/UMASK 077/' /etc/login.defs
sed -i 's|^SHELL=.*|SHELL=/bin/bash|' /etc/default/useradd
chmod 700 /home/ops
groupmod --new-name wheel sudo
usermod --append --groups wheel ops
cat >/etc/sudoers <<'END'
Defaults !visiblepw, always_set_home, match_group_by_gid, env_reset
Defaults env_keep = "HOSTNAME HISTSIZE MAIL PS1 PS2 LANG LANGUAGE LC_ALL LC_CTYPE LC_MESSAGES"
Defaults secure_path = /sbin:/bin:/usr/sbin:/usr/bin
root ALL=(ALL) ALL
%wheel ALL=(ALL) ALL
#includedir /etc/sudoers.d
END
chmod 750 /etc/sudoers.d
sed -i 's/ *user_readenv=1//; /envfile=/d' /etc/pam.d/sshd
echo 'This system is for authorized users. What you do may be recorded.' >/etc/issue.net
sed -i '/compiled with PATH=/d; $a Banner /etc/issue.net' /etc/ssh/sshd_config
chmod 600 /etc/ssh/sshd_config
# A login's PATH is compiled into sshd. These two are RHEL 7's: later ones do not fit into the same bytes.
python3 - <<'END'
with open("/usr/sbin/sshd", "r+b") as file:
    program = file.read()
    for kept, dropped in (
        (b"/usr/local/bin:/usr/bin", b":/bin:/usr/games"),
        (b"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", b":/sbin:/bin"),
    ):
        file.seek(program.index(kept + dropped + b"\0") + len(kept))
        file.write(bytes(len(dropped)))
END

# Firewalls. firewalld is on. The two services that load /etc/sysconfig are installed and off.
systemctl enable firewalld.service
# The installer leaves a copy of the default zone. Without a zone of its own, Docker would reload firewalld.
cp /usr/lib/firewalld/zones/public.xml /etc/firewalld/zones/
echo '<zone target="ACCEPT"><short>docker</short></zone>' >/etc/firewalld/zones/docker.xml
mkdir -p /etc/sysconfig
rm /etc/nftables.conf
echo '# Rules that nftables.service loads, usually as include "/etc/nftables/NAME.nft".' >/etc/sysconfig/nftables.conf
install -d -m 700 /etc/nftables
sed -i 's|/etc/nftables.conf|/etc/sysconfig/nftables.conf|' /usr/lib/systemd/system/nftables.service
for tool in iptables ip6tables; do
  cat >/etc/sysconfig/$tool <<END
*filter
:INPUT ACCEPT [0:0]
:FORWARD ACCEPT [0:0]
:OUTPUT ACCEPT [0:0]
-A INPUT -m state --state RELATED,ESTABLISHED -j ACCEPT
-A INPUT -p $([ $tool = iptables ] && echo icmp || echo ipv6-icmp) -j ACCEPT
-A INPUT -i lo -j ACCEPT
-A INPUT -p tcp -m state --state NEW -m tcp --dport 22 -j ACCEPT
-A INPUT -j REJECT
-A FORWARD -j REJECT
COMMIT
END
  cat >/usr/lib/systemd/system/$tool.service <<END
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/sbin/$tool-restore /etc/sysconfig/$tool
ExecStop=/usr/sbin/$tool --flush
[Install]
WantedBy=basic.target
END
done
chmod 600 /etc/sysconfig/*

# Packages: dnf and rpm, with a repository that starts empty.
mkdir -p /etc/rpm /etc/yum.repos.d /etc/dnf/vars /srv/rpms
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
rpm --initdb
echo 9 >/etc/dnf/vars/releasever
createrepo_c --quiet /srv/rpms
printf '[lab]\nname=lab\nbaseurl=file:///srv/rpms\ngpgcheck=0\n' >/etc/yum.repos.d/lab.repo
ln -sf dnf /usr/bin/yum
rm -rf /usr/bin/{apt,apt-*,dpkg,dpkg-*,debconf*} /usr/sbin/dpkg-* /etc/debian_version /usr/share/lab
rm -rf /usr/bin/{apt,apt-*,dpkg,dpkg-*,debconf*} /usr/sbin/dpkg-* /etc/debian_version /usr/share/lab
