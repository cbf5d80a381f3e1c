local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local toolchains = require("support.toolchains")
local uv = require("luv")

describe("with no config", function()
  local world = World.per_spec()

  local function write(path, text)
    files.write(world.project .. "/" .. path, text)
  end

  local function first_on_path(folder, on)
    return { on = on, env = { PATH = folder .. ":" .. world.env.PATH } }
  end

  -- Each of these builds a small project, and returns the path of the tool that did the work.
  local function npm_project(options)
    write("dep/package.json", '{"name":"dep","version":"1.0.0"}')
    write("dep/index.js", "module.exports = process.execPath")
    write("package.json", [[{"scripts":{"start":"node -p \"require('dep')\""}}]])
    write(".npmrc", "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n")
    local script = "npm install --silent --install-links ./dep && npm start --silent"
    -- An emulated host needs longer than pcsh's default timeout.
    local patient = { flags = { "--timeout=0" }, deadline = 60 }
    return expect.success(world:sh(script, World.merge(options, patient)))
  end

  local function cargo_project(options)
    write("Cargo.toml", '[package]\nname = "hello"\nversion = "0.1.0"\n')
    write("src/main.rs", 'fn main() { println!("{}", env!("CARGO")); }')
    return expect.success(world:run({ "cargo", "run", "--quiet", "--offline" }, options))
  end

  it("make and gcc build a program #root", function()
    write("hello.c", '#include <stdio.h>\nint main(void) { puts("hello"); }\n')
    expect.output("hello\n", world:sh("make -s -j2 CC=gcc hello && ./hello", { on = "dev" }))
    assert.is_true(files.exists(world.project .. "/hello"))
  end)

  it("npm installs a package and runs a script, and its cache stays inside", function()
    assert.equal("/usr/bin/node\n", npm_project({ on = "dev" }))
    assert.is_false(files.exists(world.home .. "/.npm"))
  end)

  it("python makes a virtual environment and runs a process pool", function()
    local pool = "import multiprocessing as m; print(m.Pool(2).map(abs, [-1, -2]))"
    local script = 'python3 -m venv --without-pip .venv && .venv/bin/python -c "$1"'
    expect.output("[1, 2]\n", world:sh(script, { on = "dev", args = { pool } }))
  end)

  it("cargo builds and runs a crate", function()
    assert.equal("/usr/bin/cargo\n", cargo_project({ on = "dev" }))
  end)

  it("node and npm work from nvm's folders", function()
    local bin = toolchains.nvm(world)
    assert.equal(bin .. "/node\n", npm_project(first_on_path(bin)))
  end)

  for _, on in ipairs(World.TARGETS) do
    it("python works from pyenv's folders, " .. on.label .. " #root", function()
      local command = { "python3", "-c", "import sys; print(sys.executable)" }
      local result = world:run(command, first_on_path(toolchains.pyenv(world), on))
      expect.output(world.home .. "/.pyenv/versions/3.0.0/bin/python3\n", result)
    end)
  end

  it("cargo works from rustup's folders, and its registry token stays hidden", function()
    local options = first_on_path(toolchains.rustup(world), "dev")
    local token = files.write(world.home .. "/.cargo/credentials.toml", "# secret\n")
    assert.equal(world.home .. "/.rustup/toolchains/stable/bin/cargo\n", cargo_project(options))
    expect.output("# secret\n", world:host({ "cat", token }))
    assert.equal("", world:run({ "cat", token }, options).stdout)
  end)

  it("a toolchain that joins PATH after the machine started works too", function()
    world:create("box")
    local command = { "python3", "-c", "import sys; print(sys.executable)" }
    local result = world:run(command, first_on_path(toolchains.pyenv(world), "box"))
    expect.mentions(expect.success(result), "/.pyenv/")
  end)

  it("~/bin on PATH is usable, can't be changed, and opens no more of home", function()
    local tool = files.write(world.home .. "/bin/greet", "#!/bin/sh\necho hello\n", "755")
    files.write(world.home .. "/diary", "secret")
    local script = "greet; echo changed >>~/bin/greet; cat ~/diary"
    assert.equal("hello\n", world:sh(script, first_on_path(world.home .. "/bin")).stdout)
    expect.omits(files.read(tool), "changed")
  end)

  it("a toolchain's note is reported as blocked only if the host would take it", function()
    local bin = files.mkdir(world.home .. "/bin")
    local function note()
      return expect.failure(world:sh("echo >~/bin/note", first_on_path(bin))).stderr
    end
    expect.mentions(note(), "blocked: write " .. bin .. "/note")
    files.write(bin .. "/tool", "", "555")
    for _, script in ipairs({ "rm -f ~/bin/tool", "chmod 755 ~/bin/tool" }) do
      expect.mentions(expect.failure(world:sh(script, first_on_path(bin))).stderr, "blocked: write")
    end
    assert(uv.fs_chmod(bin, tonumber("555", 8)))
    expect.omits(note(), "blocked")
  end)

  for bin, installed in pairs({
    [".bun/bin"] = ".bun/install/global/node_modules/tool/cli",
    [".cabal/bin"] = ".cabal/store/ghc-9/tool-1/bin/cli",
    [".nimble/bin"] = ".nimble/pkgs2/tool-1/cli",
    [".pixi/bin"] = ".pixi/envs/tool/bin/cli",
    [".pi/agent/bin"] = ".pi/agent/install/releases/1/cli",
    ["tools/node_modules/.bin"] = "tools/node_modules/tool/cli",
  }) do
    it("a link in ~/" .. bin .. " leads to its program", function()
      local program = files.write(world.home .. "/" .. installed, "#!/bin/sh\necho hi\n", "755")
      files.link(files.mkdir(world.home .. "/" .. bin) .. "/tool", program)
      expect.output("hi\n", world:run({ "tool" }, first_on_path(world.home .. "/" .. bin)))
    end)
  end

  it("cabal's programs find their data, and not its config", function()
    local options = first_on_path(files.mkdir(world.home .. "/.cabal/bin"))
    local data = files.write(world.home .. "/.cabal/share/tool/data", "data")
    expect.output("data", world:run({ "cat", data }, options))
    expect.failure(world:run({ "cat", files.write(world.home .. "/.cabal/config", "") }, options))
  end)

  it("a link in a Bun that was moved leads to its program", function()
    local root = world.home .. "/tools/bun"
    local program = files.write(root .. "/install/global/cli", "#!/bin/sh\necho hi\n", "755")
    files.link(files.mkdir(root .. "/bin") .. "/tool", program)
    local options = first_on_path(root .. "/bin")
    expect.exit(127, world:run({ "tool" }, options))
    options.env.BUN_INSTALL = root
    expect.output("hi\n", world:run({ "tool" }, options))
  end)

  it("a program that is hidden behind a link on PATH is named, and can be allowed", function()
    local program = files.write(world.home .. "/apps/tool", "#!/bin/sh\necho hi\n", "755")
    files.link(files.mkdir(world.home .. "/.local/bin") .. "/tool", program)
    local options = first_on_path(world.home .. "/.local/bin")
    local result = expect.exit(127, world:run({ "tool" }, options))
    expect.mentions(result.stderr, "pcsh allow read " .. program)
    result = expect.exit(127, world:sh("cd . && tool --help", options))
    expect.mentions(result.stderr, "pcsh allow read " .. program)
    expect.omits(expect.exit(127, world:sh("absent src/tool", options)).stderr, "blocked")
    options.env.PATH = files.mkdir(world.home .. "/bin") .. ":" .. options.env.PATH
    expect.omits(expect.exit(127, world:sh("absent ..", options)).stderr, "blocked")
    expect.omits(expect.exit(1, world:sh("false tool", options)).stderr, "blocked")
    expect.success(world:pcsh({ "allow", "read", program }))
    expect.output("hi\n", world:run({ "tool" }, options))
  end)

  it("a virtual environment's hidden Python is named by its installation", function()
    local prefix, venv = world.home .. "/conda", world.project .. "/.venv"
    files.mkdir(prefix .. "/conda-meta")
    assert(
      uv.fs_chmod(
        files.write(prefix .. "/bin/python3.0", "#!/bin/sh\necho base"),
        tonumber("755", 8)
      )
    )
    files.link(venv .. "/bin/python", files.link(prefix .. "/bin/python3", "python3.0"))
    local remedy = "pcsh allow read " .. prefix .. "`"
    expect.mentions(expect.exit(127, world:run({ ".venv/bin/python" })).stderr, remedy)
    local active = { env = { VIRTUAL_ENV = venv } }
    expect.mentions(expect.exit(1, world:run({ "false" }, active)).stderr, remedy)
    expect.success(world:pcsh({ "allow", "read", prefix }))
    expect.output("base\n", world:run({ ".venv/bin/python" }))
    assert.equal("", expect.exit(1, world:run({ "false" }, active)).stderr)
  end)

  it("a script's hidden interpreter is named, also behind a shell", function()
    local prefix = world.home .. "/conda"
    files.mkdir(prefix .. "/conda-meta")
    local python = files.write(prefix .. "/bin/python", "#!/bin/sh\necho hi\n", "755")
    files.write(world.home .. "/bin/tool", "#! " .. python .. " -E\n", "755")
    local options, remedy = first_on_path(world.home .. "/bin"), "pcsh allow read " .. prefix .. "`"
    expect.mentions(expect.exit(126, world:run({ "tool" }, options)).stderr, remedy)
    expect.mentions(expect.exit(127, world:sh("tool", options)).stderr, remedy)
    expect.success(world:pcsh({ "allow", "read", prefix }))
    expect.output("hi\n", world:run({ "tool" }, options))
  end)

  it("conda runs from its condabin, with no environment active", function()
    local prefix = world.home .. "/miniforge3"
    local python = files.write(prefix .. "/bin/python", "#!/bin/sh\necho hi\n", "755")
    files.write(prefix .. "/condabin/conda", "#!" .. python .. "\n", "755")
    local options = first_on_path(prefix .. "/condabin")
    expect.exit(126, world:run({ "conda" }, options))
    files.mkdir(prefix .. "/conda-meta")
    expect.output("hi\n", world:run({ "conda" }, options))
  end)

  it("a compiler comes with its flags", function()
    local env = { CC = "cc", CFLAGS = "-O2", CMAKE_PREFIX_PATH = "/opt/env", LD_PRELOAD_X = "no" }
    local script = 'echo "$CC $CFLAGS $CMAKE_PREFIX_PATH $LD_PRELOAD_X."'
    expect.output("cc -O2 /opt/env .\n", world:sh(script, { env = env }))
  end)

  it("home itself on PATH stays hidden", function()
    local secret = files.write(world.home .. "/diary", "secret")
    expect.failure(world:run({ "cat", secret }, first_on_path(world.home)))
  end)
end)
