# shellcheck shell=bash
# What it takes to make a new Debian, and to boot it.

package fresh,old-kernel debootstrap /usr/sbin/debootstrap
package fresh,old-kernel git git
package old-kernel e2fsprogs '/*bin/mke2fs'
package old-kernel qemu-system-x86 qemu-system-x86_64
