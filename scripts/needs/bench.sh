# shellcheck shell=bash
# The timer, and the peers that pcsh is measured against.

package bench bubblewrap /usr/bin/bwrap
package bench umoci /usr/bin/umoci
package bench hyperfine /usr/bin/hyperfine
