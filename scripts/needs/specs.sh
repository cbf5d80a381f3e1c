# shellcheck shell=bash
# The test runner, and the programs that specs and benchmarks run in sandboxes.

package test,bench busybox-static /usr/share/doc/busybox-static
package test,bench debootstrap /usr/sbin/debootstrap
package test,bench docker-registry /usr/bin/docker-registry
package test,bench git /usr/bin/git
package test,bench passwd /usr/sbin/useradd
package test,bench uidmap /usr/bin/newuidmap
package test,bench util-linux /usr/bin/setpriv
package test lua-busted /usr/bin/busted
package test apache2-utils /usr/bin/htpasswd
package test gcc-multilib /usr/lib32/libc.a
package test libnss-extrausers '/usr/lib*/libnss_extrausers.so.2'
package test sqlite3 /usr/bin/sqlite3
package test tmux /usr/bin/tmux
package test openssh-client /usr/bin/ssh-agent
package test chromium /usr/bin/chromium
package test mount '/*bin/mount'
package test ntfs-3g '/*bin/lowntfs-3g'
package test sshfs /usr/bin/sshfs
package test openssh-sftp-server /usr/lib/openssh/sftp-server
package test nodejs /usr/bin/node
package test npm /usr/bin/npm
package test python3 /usr/bin/python3
package test python3-venv '/usr/lib/python3*/ensurepip'
package test cargo /usr/bin/cargo
