# The containers are made of busybox, and Debian 11's has no `sleep infinity`.
sed s/bullseye/bookworm/ /etc/apt/sources.list >/etc/apt/sources.list.d/newer.list
apt-get update
apt-get install --yes busybox-static/bookworm
rm /etc/apt/sources.list.d/newer.list
