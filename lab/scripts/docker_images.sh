# Gives a running engine train:1 and, after the argument "python", train-py:1.
set -eu
import_image() {
  mkdir -p "$root"/{tmp,root,etc}
  chmod 1777 "$root/tmp"
  echo 'root:x:0:0:root:/root:/bin/sh' >"$root/etc/passwd"
  echo 'root:x:0:' >"$root/etc/group"
  tar -C "$root" -c . | curl --fail --silent --show-error --unix-socket /run/docker.sock -X POST -T - \
    "http://docker/images/create?fromSrc=-&repo=$1&tag=1" >/dev/null
  rm -rf "$root"
}
add_busybox() {
  cp /bin/busybox "$root/bin/"
  chroot "$root" /bin/busybox --install -s /bin
}
root=/run/image
if [[ -z $(docker images -q train:1) ]]; then
  mkdir -p "$root/bin"
  add_busybox
  import_image train
fi
if [[ $1 == python && -z $(docker images -q train-py:1) ]]; then
  mkdir -p "$root"/usr/{bin,lib,lib64}
  ln -s usr/bin usr/lib usr/lib64 "$root/"
  cp -a --parents /usr/bin/{bash,python3,python3.*} /usr/lib/python3.* "$root"
  ldd /usr/bin/{bash,python3} /usr/lib/python3.*/lib-dynload/*.so | grep -o '/[^ ]* (' | cut -d' ' -f1 |
    sort -u | sed 's|^/lib|/usr/lib|' | xargs cp -L --parents -t "$root"
  add_busybox
  import_image train-py
fi
