#!/usr/bin/env -S pcsh do
-- A script: tries an install script that you don't trust, and shows what it would put in home.
--
--   ./try_install.lua install.sh

local pcsh = require("pcsh")

return {
  help = "Try an install script in a machine that is thrown away",
  arguments = { { name = "script" } },
  run = function(args)
    local file <close> = assert(io.open(args.script))
    local machine <close> = pcsh.temporary({ image = "host", home_mount = "none" })

    local result = machine:run({
      command = { "sh" },
      stdin = file:read("a"),
      stream = "installer",
      timeout = "5m",
      filesystem = { deny_write = { "*" } },
      no_ask = true,
    })
    for _, entry in ipairs(result.blocked) do
      print(("blocked: %s %s"):format(entry.kind, entry.target))
    end

    local project = pcsh.project() or "/nowhere"
    local find = { "sh", "-c", 'find ~ -path "$0" -prune -o -type f -print', project }
    machine:run({ command = find, stream = "installed" })
    return result.ok
  end,
}
