# shellcheck shell=bash
# Which files scripts/lint and scripts/format work on. Each function prints one path a line.

PATH=$PWD/.tools/stylua/node_modules/.bin:$PATH

c_sources() {
  find src scripts spec -name '*.[ch]' | sort
}

lua_sources() {
  find lua scripts spec docs -name '*.lua' | sort
}

shell_sources() {
  grep -rnIE '^(#!.*[/ ](ba)?sh$|# shellcheck shell=)' scripts spec .ci | sed -n 's/:1:#.*//p' | sort
}
