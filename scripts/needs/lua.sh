# shellcheck shell=bash
# The completion scripts are tried in the real shells, and the example back end on bubblewrap.

package test zsh /usr/bin/zsh
package test fish /usr/bin/fish
package test bubblewrap /usr/bin/bwrap
