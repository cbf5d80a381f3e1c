# shellcheck shell=bash
# shellcheck disable=SC2317 # called by name

# Debian's kernel, unpacked and never installed, so that this host's own boot stays as it is. Of its
# modules, only those for virtual hardware are kept. The last pattern is netfs and, if there is one,
# fscache.
from_kernel_package() (
  local name
  update_package_lists
  name=$(apt-cache depends "$2" | awk '$1 == "Depends:" { print $2; exit }')
  from_debian "$1" "$name" ./boot '*/modules.*' '*virtio*' '*/9p/*' '*failover*' \
    '*/kernel/fs/[fn][se][ct]*'
  cd "$1" || exit
  ln -s boot/vmlinuz-* vmlinuz
)

package test,bench qemu-system-x86 /usr/bin/qemu-system-x86_64
package test,bench xz-utils /usr/bin/xz
package bench procps /usr/bin/pgrep
tool test,bench kernel bookworm from_kernel_package linux-image-amd64
