# Makes a virtual machine's disk in the folder $2 from the image $1. Run it in a mount namespace of its own.
set -eu
image=$1 folder=$2 scripts=${0%/*}
mount --bind "$folder" "$image/srv"
mount --bind "$image" "$image/mnt"
chroot "$image" mke2fs -q -t ext4 -d /mnt /srv/disk 6G
root=$folder/root
mkdir "$root"
mount -o loop "$folder/disk" "$root"
mount -t proc proc "$root/proc"
mount --bind /dev "$root/dev"
install -m 755 "$scripts/serve.py" "$root/usr/sbin/lab-serve"
chroot "$root" bash -es <"$scripts/furnish.sh"
cp "$root"/boot/vmlinuz-* "$folder/kernel"
mv "$root/initrd" "$folder/"
umount "$root/proc" "$root/dev"
chroot "$root" setfiles -F /etc/selinux/default/contexts/files/file_contexts /
umount "$root"
rmdir "$root"
