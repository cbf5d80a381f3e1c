local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")

-- stylua: ignore
local SHELLS = {
  bash = { argv = { "bash", "--norc", "-i" }, load = "set -u; source <(pcsh completion bash)" },
  zsh = {
    argv = { "zsh", "-f", "-i" },
    load = "autoload compinit; compinit -uD; source <(pcsh completion zsh)",
  },
  fish = { argv = { "fish", "--no-config", "-i" }, load = "pcsh completion fish | source" },
}

local CONFIG = [[
  pcsh.tier("enormous", { cpus = 64 })
  pcsh.sandbox("website", {})
  pcsh.sandbox("twin", {})
  pcsh.alias("go", { "run" })
  pcsh.command("greet", { help = "Say: hello", flags = { { name = "loudly" } }, run = print })
  pcsh.recipe("matrix", {
    arguments = {
      { name = "on", choices = function() return { "node:22", "$(node)", "préprod" } end },
    },
    flags = { { name = "quickly" } },
    run = print,
  })]]

-- What is typed, and what Tab makes of it.
-- stylua: ignore
local CASES = {
  { "sta", "status" }, { "gre", "greet" }, { "greet --lo", "greet --loudly" },
  { "run webs", "run website" }, { "go --timeout 1s webs", "go --timeout 1s website" },
  { "stop cre", "stop created-one" }, { "create host --size eno", "create host --size enormous" },
  { "run --size=eno", "run --size=enormous" }, { "do mat", "do matrix" },
  { "do matrix --qu", "do matrix --quickly" }, { "do matrix node:", "do matrix node:22" },
  { "run --image ho", "run --image host" }, { "create ho", "create host" },
  { "stop twin@cr", "stop twin@created" }, { "stop twin@", "stop twin@created" },
  { "run dev -- cat not", "run dev -- cat notes.txt" },
  { "run --allow-read=not", "run --allow-read=notes.txt" }, { "help mat", "help matrix" },
  { "allow read my\\ dir/a", "allow read my dir/a.txt" },
  { "do matrix pr", "do matrix préprod" }, { "--ver", "--version" },
  { "tool < not", "tool" }, { "tool<not", "tool" },
  { "image --backend nat", "image --backend native" },
  { 'run "webs', "run website" }, { "run 'webs'", "run website" },
  { "run --env A= webs", "run --env A= website" },
  { "run --workdir 'my dir' webs", "run --workdir my dir website" },
}

describe("completion", function()
  local world = World.per_spec()

  local function offered(...)
    local lines = expect.success(world:pcsh({ "completion", "bash", "--words", "--", ... }))
    return (lines:gsub("\t[^\n]*", ""):gsub("\n", " "))
  end

  for name, shell in pairs(SHELLS) do
    it("completes commands, flags, machines, tiers, recipes and files in " .. name, function()
      world:create("twin")
      config.project(world, CONFIG)
      world:create("created-one")
      files.write(world.project .. "/notes.txt", "")
      files.write(world.project .. "/my dir/a.txt", "")
      local env = { PATH = World.PCSH:match("^(.*)/") .. ":/usr/bin:/bin" }
      local terminal = world:terminal(shell.argv, { env = env })
      terminal:type(shell.load .. "; printf 'read%s\\n' y\n")
      terminal:expect("ready\n")
      for _, case in ipairs(CASES) do
        -- Ctrl-A goes to the start of the line, to have it printed and not run.
        terminal:type("pcsh " .. case[1] .. "\t\1printf '%s ' '<''<' \5 '>''>'\n")
        assert.equal("pcsh " .. case[2], terminal:expect("<< (.-) >>"))
      end
      -- Ctrl-B goes back a character.
      terminal:type("pcsh do  -q" .. ("\2"):rep(3) .. "mat\t\1printf '%s ' '<''<' \5 '>''>'\n")
      assert.equal("pcsh do matrix -q", terminal:expect("<< (.-) >>"))
      terminal:type("pcsh completion  x" .. ("\2"):rep(2) .. "\t\t")
      terminal:expect("fish")
    end)
  end

  it("works in zsh from a file on fpath", function()
    local folder = world.root .. "/functions"
    files.write(folder .. "/_pcsh", expect.success(world:pcsh({ "completion", "zsh" })))
    local env = { PATH = World.PCSH:match("^(.*)/") .. ":/usr/bin:/bin", FOLDER = folder }
    local terminal = world:terminal(SHELLS.zsh.argv, { env = env })
    terminal:type("fpath+=$FOLDER; autoload compinit; compinit -uD; printf 'read%s\\n' y\n")
    terminal:expect("ready\n")
    terminal:type("pcsh sta\t\n")
    terminal:expect("Back end native")
  end)

  it("offers no word that a shell would interpret", function()
    config.project(world, CONFIG)
    assert.equal("node:22 préprod ", offered("do", "matrix", ""))
  end)

  it("offers only what the words before it leave possible", function()
    config.project(world, CONFIG)
    assert.equal("pull list remove prune ", offered("help", "image", ""))
    assert.equal("matrix ", offered("help", "do", "m"))
    assert.equal("", offered("help", "run", ""))
    assert.equal("-- ", offered("run", "--image", "host", ""))
    assert.equal("read write net ", offered("policy", "check", ""))
    assert.equal("", offered("policy", "dev", ""))
    world:create("made")
    assert.equal("made ", offered("remove", ""))
    local image = require("support.images").busybox(world.root .. "/image")
    expect.success(world:pcsh({ "image", "pull", image.reference }))
    expect.mentions(offered("image", "remove", ""), "oci:")
    assert.equal("", offered("image", "prune", ""))
  end)

  it("offers the granted hosts to revoke, and files for a path", function()
    expect.success(world:pcsh({ "allow", "net", "here.test:443" }))
    expect.success(world:pcsh({ "allow", "net", "everywhere.test", "--global" }))
    local other = files.mkdir(world.home .. "/other")
    expect.success(world:pcsh({ "allow", "net", "there.test" }, { cwd = other }))
    assert.equal("here.test:443 everywhere.test ", offered("revoke", "net", ""))
    assert.equal(":files ", offered("revoke", "read", ""))
  end)

  it("offers another project's machine to stop, and not to enter", function()
    local other = files.mkdir(world.home .. "/other")
    config.project(world, CONFIG, other)
    expect.success(world:pcsh({ "run", "website", "--", "true" }, { cwd = other }))
    expect.mentions(offered("stop", "web"), "website@")
    assert.equal("", offered("run", "web"))
    assert.equal("", offered("shell", "web"))
  end)

  it("offers a flag of one letter with one dash", function()
    local recipe =
      'pcsh.recipe("ship", { flags = { { name = "loud", alias = "l" } }, run = print })'
    config.project(world, recipe)
    assert.equal("--loud -l --help ", offered("do", "ship", "-"))
  end)

  it("never runs config that is not trusted, and still completes the rest", function()
    config.untrusted(world, 'io.open("ran", "w") ' .. CONFIG)
    assert.equal("dev ", offered("run", ""))
    assert.equal("", offered("gre"))
    assert.is_false(files.exists(world.project .. "/ran"))
    config.trust(world)
    assert.equal("dev website twin ", offered("run", ""))
  end)

  it("is not disturbed by config that prints or fails", function()
    config.user(world, 'print("status-of-mine") error("boom")')
    assert.equal("status ", offered("sta"))
  end)

  it("names the shells when given another", function()
    expect.refusal(world:pcsh({ "completion", "ksh" }), { "zsh" })
  end)
end)
