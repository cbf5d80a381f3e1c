-- The system's real node, python and cargo, copied into a home in the layouts of their version
-- managers. Each function returns the folder that the manager would put on PATH.
local expect = require("support.expect")
local files = require("support.files")
local uv = require("luv")

local toolchains = {}

local function copy(world, from, to)
  files.mkdir(to:match("^(.+)/"))
  expect.success(world:host({ "cp", "-RL", from, to }))
end

-- bin/npm is a link that leaves the folder on PATH.
function toolchains.nvm(world)
  local prefix = world.home .. "/.nvm/versions/node/v20.0.0"
  local npm = assert(uv.fs_realpath("/usr/bin/npm")):match("^(.+)/bin/npm%-cli%.js$")
  copy(world, "/usr/bin/node", prefix .. "/bin/node")
  copy(world, npm, prefix .. "/lib/node_modules/npm")
  files.link(prefix .. "/bin/npm", "../lib/node_modules/npm/bin/npm-cli.js")
  -- Debian's npm keeps its dependencies there, and Debian's node looks beside itself.
  files.link(prefix .. "/share/nodejs", "/usr/share/nodejs")
  return prefix .. "/bin"
end

-- Only shims are on PATH; they go through libexec to the version that a file names.
function toolchains.pyenv(world)
  local root = world.home .. "/.pyenv"
  copy(world, "/usr/bin/python3", root .. "/versions/3.0.0/bin/python3")
  files.write(root .. "/version", "3.0.0\n")
  local dispatch = 'exec "$HOME/.pyenv/versions/$(cat "$HOME/.pyenv/version")/bin/python3" "$@"'
  files.write(root .. "/libexec/pyenv", "#!/bin/sh\n" .. dispatch, "755")
  files.write(root .. "/shims/python3", '#!/bin/sh\nexec "$HOME/.pyenv/libexec/pyenv" "$@"', "755")
  return root .. "/shims"
end

-- ~/.cargo/bin holds proxies; the toolchain is in another folder, ~/.rustup.
function toolchains.rustup(world)
  local bin = world.home .. "/.cargo/bin"
  local proxy = [[#!/bin/sh
toolchain=$(cut -d '"' -f 2 "$HOME/.rustup/settings.toml")
exec "$HOME/.rustup/toolchains/$toolchain/bin/${0##*/}" "$@"
]]
  files.write(bin .. "/rustup", proxy, "755")
  files.write(world.home .. "/.rustup/settings.toml", 'default_toolchain = "stable"\n')
  files.link(world.home .. "/.rustup/toolchains/stable/lib/rustlib", "/usr/lib/rustlib")
  for _, name in ipairs({ "cargo", "rustc" }) do
    copy(world, "/usr/bin/" .. name, world.home .. "/.rustup/toolchains/stable/bin/" .. name)
    files.link(bin .. "/" .. name, "rustup")
  end
  return bin
end

return toolchains
