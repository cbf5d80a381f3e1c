local World = require("support.world")
local expect = require("support.expect")
local hosts = require("support.hosts")
local policy = require("support.policy")

describe("on a file system that ignores letter case", function()
  local world = World.per_spec()

  local ON_STICK = hosts.with_stick("ignore_case")

  -- In that folder, tries to write each name in a sandbox, and prints those that it could.
  local function written(folder, names)
    local script = [[
      mkdir -p ~/$1/.git/hooks; cd ~/$1; shift; echo old >.env
      "$0" run --image host -- sh -c 'for name; do (echo >"$name") && echo "$name"; done; :' sh "$@"
    ]]
    local argv = World.join({ "sh", "-ec", script, World.PCSH, folder }, names)
    local result = expect.exit(0, world:host(argv, { via = ON_STICK }))
    return result.stdout
  end

  -- stylua: ignore
  local OTHER_SPELLINGS = {
    ".ENV", "a.PEM", "PCSH.lua", ".git/Config", ".git/con\u{fb01}g",
    "pc\u{17f}h.lua", ".e\u{200d}nv", "pcsh.lua.", "GIT~1", "PCSH~1.LUA",
  }
  local ALLOWED = { "Plain", ".env.example", "\u{672c}\u{756a}.env" }

  for _, folder in ipairs({ "stick/app", "stick" }) do
    it("a rule holds for every spelling, in " .. folder, function()
      local names = World.join(OTHER_SPELLINGS, { ".GIT/HOOKS/pre-commit" }, ALLOWED)
      assert.equal(table.concat(ALLOWED, "\n") .. "\n", written(folder, names))
    end)
  end

  it("those spellings are other files on the next file system", function()
    assert.equal(table.concat(OTHER_SPELLINGS, "\n") .. "\n", written("elsewhere", OTHER_SPELLINGS))
  end)

  it("finding that out leaves no file, and the spelling of the project's path", function()
    local script =
      'mkdir ~/stick/App; cd ~/stick/App; "$0" policy check write .ENV; /bin/pwd; ls -A'
    local result = world:host({ "sh", "-c", script, World.PCSH }, { via = ON_STICK })
    assert.matches("^deny.*/stick/App\n$", result.stdout)
  end)

  it("the same driver is left alone where it minds case", function()
    local script = [[cd ~/stick; "$0" run --image host -- touch $1 .env; ls -A]]
    for _, name in ipairs({ ".ENV", "a~1" }) do
      local argv = { "sh", "-c", script, World.PCSH, name }
      assert.equal(name .. "\n", world:host(argv, { via = hosts.with_stick("rw") }).stdout)
    end
  end)

  it("finding that out changes no other rule of the run", function()
    policy.rules(world, { deny_read = { "link", "*.db" } })
    local script = [[cd ~/stick; mkdir real; echo hush >real/file; ln -s real link
      "$0" run --image host -- sh -c 'rm link; echo own >a.db; : >A.PEM
        cat <>real/file; cat <>a.db']]
    local argv = { "sh", "-c", script, World.PCSH }
    assert.equal("own\n", world:host(argv, { via = hosts.with_stick("rw") }).stdout)
  end)

  it("writers that start together are left alone there too", function()
    local script = [[cd ~/stick
      "$0" run --image host -- sh -c 'for n in $(seq 40); do : >$n.PEM & done; wait'; ls | wc -l]]
    local argv = { "sh", "-c", script, World.PCSH }
    assert.equal("40\n", world:host(argv, { via = hosts.with_stick("rw") }).stdout)
  end)

  it("a background process is left alone there too", function()
    local script = [[cd ~/stick
      "$0" run dev -- sh -c '(until [ -e go ]; do sleep 0.01; done; touch A.PEM done) >&- 2>&- &'
      touch go; until [ -e done ]; do sleep 0.01; done; ls A.PEM]]
    local argv = { "sh", "-c", script, World.PCSH }
    assert.equal("A.PEM\n", world:host(argv, { via = hosts.with_stick("rw") }).stdout)
  end)

  it("`policy check` agrees, and a hidden path gets a warning", function()
    policy.rules(world, { deny_read = { "secret" } })
    local script = [[
      mkdir ~/$1/app; cd ~/$1/app; touch secret
      "$0" policy check write .ENV; "$0" run --image host -- true 2>&1; "$0" policy | grep warning]]
    local function said_in(folder)
      return world:host({ "sh", "-c", script, World.PCSH, folder }, { via = ON_STICK }).stdout
    end
    local warning = 'warning: "[^"]*/secret" is hidden on [^\n]* ignore letter case'
    assert.matches("^deny.*" .. warning .. ".*" .. warning, said_in("stick"))
    assert.matches("^allow[^\n]*\n$", said_in("project"))
  end)
end)
