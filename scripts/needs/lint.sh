# shellcheck shell=bash
# The formatters, the linters and the type checker.

package lint clang-format clang-format
package lint clang-tidy clang-tidy
package lint lua-check luacheck
package lint shellcheck shellcheck
package lint npm npm
tool lint stylua 2.5.2 from_npm @johnnymorganz/stylua-bin@2.5.2
tool lint luals 3.17.1 from_conda lua-language-server=3.17.1
