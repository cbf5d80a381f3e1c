# shellcheck shell=bash
# A new Debian in a folder, from this host's own mirror. All of it needs root.

readonly DEBIAN_RELEASE=${DEBIAN_RELEASE:-bookworm} DEBIAN_USER=user

require_root() {
  ((EUID == 0)) || exec sudo DEBIAN_RELEASE="$DEBIAN_RELEASE" "$PWD/scripts/${0##*/}" "$@"
}

debian_mirror() {
  # shellcheck disable=SC2016 # apt fills it in
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# in_debian TREE ARGV...: by pivot_root, since the kernel refuses user namespaces in a chroot.
in_debian() {
  # shellcheck disable=SC2016 # the inner shell's own arguments
  unshare --mount --pid --fork --kill-child sh -ec '
    mount --bind "$0" "$0"
    cd "$0"
    mount -t proc proc proc
    mount --rbind /dev dev
    mount --rbind /sys sys
    pivot_root . mnt
    umount --lazy /mnt
    env -i HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive "$@"
  ' "$@"
}

# debian_install TREE PACKAGE...
debian_install() {
  in_debian "$1" apt-get -qq install -y --no-install-recommends "${@:2}" >/dev/null
}

# debian_bootstrap TREE: the least Debian, with make, and a user who may use sudo.
debian_bootstrap() {
  echo "debian: installing $DEBIAN_RELEASE in $1" >&2
  /usr/sbin/debootstrap --variant=minbase --include=make,sudo "$DEBIAN_RELEASE" "$1" \
    "$(debian_mirror)" >/dev/null
  apt-config dump Acquire::http Acquire::https Acquire::Check-Date Acquire::Check-Valid-Until \
    >"$1/etc/apt/apt.conf.d/host"
  echo force-unsafe-io >"$1/etc/dpkg/dpkg.cfg.d/throwaway"
  # The tree shares the host's network, so no package may start a service.
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$1/usr/sbin/policy-rc.d"
  echo "127.0.0.1 localhost $(uname -n)" >"$1/etc/hosts"
  echo "$DEBIAN_USER ALL=(ALL) NOPASSWD: ALL" >"$1/etc/sudoers.d/$DEBIAN_USER"
  in_debian "$1" useradd --create-home --shell /bin/bash "$DEBIAN_USER"
}

# copy_checkout FOLDER: the files that git tracks or would, as they are now.
copy_checkout() {
  mkdir -p "$1"
  git ls-files -z --cached --others --exclude-standard |
    tar --create --null --ignore-failed-read --files-from=- | tar --extract --directory "$1"
}
