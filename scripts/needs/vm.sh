# shellcheck shell=bash
# shellcheck disable=SC2317 # called by name

# from_kernel_package FOLDER PACKAGE...: of those, the first that this release has.
# Debian's kernel, unpacked and never installed, so that this host's own boot stays as it is. Of its
# modules, only those for virtual hardware are kept. The last pattern is netfs and, if there is one,
# fscache.
from_kernel_package() (
  local name
  update_package_lists
  name=$(apt-cache depends "${@:2}" | awk '$1 == "Depends:" && !found++ { print $2 }')
  from_debian "$1" "$name" ./boot '*/modules.*' '*virtio*' '*/9p/*' '*failover*' \
    '*/kernel/fs/[fn][se][ct]*'
  cd "$1" || exit
  ln -s boot/vmlinuz-* vmlinuz
)

package test,bench qemu-system-x86 /usr/bin/qemu-system-x86_64
package test,bench xz-utils /usr/bin/xz
package bench procps /usr/bin/pgrep
tool test,bench kernel bookworm from_kernel_package linux-image-amd64
tool test newkernel 6.12 from_kernel_package linux-image-6.12-amd64 linux-image-amd64
