# shellcheck shell=bash
# The stand-in for Apple's CLI makes its guests with these.
package test bubblewrap /usr/bin/bwrap

# Its C compiler comes with macOS's headers.
tool cross zig 0.15.2 from_conda zig=0.15.2
