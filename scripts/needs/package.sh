# shellcheck shell=bash
# What it takes to build the Debian package, and to read the man pages in the specs.

package deb,test dpkg-dev /usr/bin/dpkg-shlibdeps
package test man-db /usr/bin/man
