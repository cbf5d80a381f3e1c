# shellcheck shell=bash
# The clients and servers of the network specs. Debian's sshd and Redis would be installed as
# services of this host's, so these two stay in a folder.

package test,bench curl /usr/bin/curl
package test,bench iproute2 '/*bin/ip'
package test,bench openssl /usr/bin/openssl
package test default-jdk-headless /usr/bin/javac
package test musl-tools /usr/bin/musl-gcc

tool test,old-kernel servers 1 from_conda openssh=10.5p1 redis-server=8.8.0
