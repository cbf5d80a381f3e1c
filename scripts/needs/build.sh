# shellcheck shell=bash
# What it takes to build and run pcsh.

package build gcc gcc
package build libc6-dev /usr/include/stdio.h
package build make make
package build pkg-config pkg-config
package build lua5.4 lua5.4
package build liblua5.4-dev /usr/include/lua5.4/lua.h
package build lua-cjson-dev '/usr/lib/*/liblua5.4-cjson.a'
package build lua-luv-dev '/usr/lib/*/liblua5.4-luv.a'
package build libuv1-dev /usr/include/uv.h
package build libseccomp-dev /usr/include/seccomp.h
package build libarchive-dev /usr/include/archive.h
package build skopeo skopeo
package build ca-certificates /etc/ssl/certs/ca-certificates.crt
