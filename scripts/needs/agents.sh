# shellcheck shell=bash
# Pi, the MCP SDK, pnpm, srt and the extension's checkers. They need a newer Node than Debian's.

# npm chooses among versions by the Node that it runs on.
from_newer_npm() {
  [[ -x .tools/node/bin/npm ]]
  PATH=$PWD/.tools/node/bin:$PATH from_npm "$1" --ignore-scripts "${@:2}"
}

package test,bench ripgrep /usr/bin/rg
package test fd-find /usr/bin/fdfind
package bench socat /usr/bin/socat

tool test,lint,bench node 24.16.0 from_conda nodejs=24.16.0
tool test,lint pi 1.10.0 from_newer_npm @earendil-works/pi-coding-agent@1.10.0
tool test mcp 1.32.3 from_newer_npm @modelcontextprotocol/sdk@1.32.3
tool test pnpm 10.33.0 from_newer_npm pnpm@10.33.0
tool bench srt 0.0.84 from_newer_npm @anthropic-ai/sandbox-runtime@0.0.84
tool lint typescript 7.1.2 from_newer_npm typescript@7.1.2 @types/node@24.19.3
tool lint biome 2.6.11 from_newer_npm @biomejs/biome@2.6.11
