local Internet = require("support.internet")
local World = require("support.world")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local uv = require("luv")

local allowing, curl, python = Internet.allowing, Internet.curl, Internet.python

-- Leaves a process that fetches its URLs into the file `got`, once the file `go` is there.
local LATER = [[
(until [ -e go ]; do sleep 0.02; done
for url; do curl --silent "$url" || echo no; done >part; mv part got) >/dev/null 2>&1 &]]

describe("a run's network", function()
  local _, world = Internet.per_suite()

  local function what_came()
    files.write(world.project .. "/go", "")
    return poll.until_true("the background process", function()
      return files.read(world.project .. "/got")
    end)
  end

  local function on_terminal(script, options)
    return world:terminal(world:run_argv({ "sh", "-c", script }, options))
  end

  local function answer(terminal, key)
    local target = terminal:expect("curl wants to connect to (%S+)")
    terminal:expect("%[a%] always: ")
    terminal:type(key)
    return target
  end

  local function count_prompts(result)
    return select(2, result.stdout:gsub("wants to connect", ""))
  end

  it("has no relay until the first allowed connection, and none after the end", function()
    for _, on in ipairs(World.TARGETS) do
      local script = "curl -s other.test; echo one; read line; curl -s github.com; cat"
      local run = world:spawn(world:run_argv({ "sh", "-c", script }, { on = on }), { stdin = true })
      run:await_output("one")
      assert.equal(0, #Internet.helpers(world))
      run:write("\n")
      run:await_output("far 80")
      assert.equal(1, #Internet.helpers(world))
      run:kill("sigkill")
      Internet.await_no_helpers(world)
    end
  end)

  it("takes a yes as the rule that the prompt showed, although its relay runs already", function()
    local argv = Internet.curl("--fail-early", "github.com", "localhost:5001", "loop.test:5001")
    local terminal = world:terminal(world:run_argv(argv, Internet.allowing("loop.test")))
    assert.equal("localhost:5001", answer(terminal, "s"))
    expect.success(terminal:wait())
  end)

  it("stays with its background process, under the same rules, and ends with it", function()
    local urls =
      { "site.test", "github.com", "other.test", "localhost:5001", "localhost:5002", "loop.test" }
    local options =
      World.merge(allowing("site.test", "localhost:5001", "loop.test"), { on = "dev", args = urls })
    expect.success(world:sh(LATER, options))
    assert.equal("far 80\nfar 80\nno\nnear 5001\nno\nno\n", what_came())
    Internet.await_no_helpers(world)
  end)

  it("ends at `stop`, and holds none of the caller's pipes meanwhile", function()
    local via = { "sh", "-c", '"$@" 7>&1 | cat', "sh" }
    expect.success(world:sh("sleep 99 >/dev/null 2>&1 &", { on = "dev", via = via }))
    assert.equal(1, #Internet.helpers(world))
    expect.success(world:pcsh({ "stop", "dev" }))
    Internet.await_no_helpers(world)
  end)

  it("is not another run's to use, by name, by address, or by its way in", function()
    local hold = [[
peer = socket.create_connection(("site.test", 7))
print(*peer.getpeername(), "held", flush=True)
sys.stdin.read()]]
    local options = World.merge(allowing("site.test"), { on = "dev" })
    local holder = world:spawn(world:run_argv(python(hold), options), { stdin = true })
    holder:await_output("held")
    local address, port = holder:stdout():match("(%S+) (%d+)")
    local try = [[
address, entrance = sys.argv[1], int(sys.argv[2])
for place in ("site.test", 7), (address, 7), (address, entrance), ("127.0.0.1", entrance):
    try:
        peer = socket.create_connection(place)
        peer.sendall(b"echo")
        print(peer.recv(4))
    except OSError:
        print("no")]]
    expect.output(("no\n"):rep(4), world:run(python(try, address, port), { on = "dev" }))
    expect.output("b'echo'\nb'echo'\nno\nno\n", world:run(python(try, address, port), options))
  end)

  it("asks in turn about two hosts that are wanted at once", function()
    local terminal = on_terminal("curl -s site.test & curl -s other.test:8080 & wait")
    local ports = { ["site.test:80"] = "far 80\n", ["other.test:8080"] = "far 8080\n" }
    local allowed, refused = answer(terminal, "s"), answer(terminal, "n")
    local result = terminal:wait()
    expect.mentions(result.stdout, ports[allowed])
    expect.omits(result.stdout, ports[refused])
    assert.equal(2, count_prompts(result))
  end)

  for key, replies in pairs({ s = 10, n = 0 }) do
    it(
      ("asks once about a host that is wanted ten times, and keeps to the answer %q"):format(key),
      function()
        local terminal = on_terminal([[
for i in 1 2 3 4 5; do curl -s site.test & done; wait
for i in 1 2 3 4 5; do curl -s site.test; done]])
        assert.equal("site.test:80", answer(terminal, key))
        local result = terminal:wait()
        assert.equal(1, count_prompts(result))
        assert.equal(replies, select(2, result.stdout:gsub("far 80", "")))
      end
    )
  end

  it(
    "keeps a yes for as long as it was given, and doesn't count the wait against the timeout",
    function()
      local terminal = on_terminal(
        "curl -s site.test; curl -s localhost:5001",
        { on = "dev", flags = { "--timeout", poll.timeout(2) } }
      )
      terminal:expect("%[a%] always: ")
      poll.outlast(2)
      terminal:type("s")
      assert.equal("localhost:5001", answer(terminal, "p"))
      expect.mentions(expect.success(terminal:wait()), "far 80", "near 5001")
      expect.output(
        "far 80\nnear 5001\n",
        world:run(curl("site.test", "localhost:5001"), { on = "dev" })
      )
      for _, url in ipairs({ "site.test:8080", "localhost:5002" }) do
        local other_port = expect.failure(world:run(curl(url), { on = "dev" }))
        expect.mentions(other_port.stderr, "blocked: net " .. url)
      end
      expect.success(world:pcsh({ "stop", "dev" }))
      expect.failure(world:run(curl("site.test"), { on = "dev" }))
      expect.output("near 5001\n", world:run(curl("localhost:5001")))
    end
  )

  it("asks about neither a denied host, nor any with --no-ask", function()
    config.user(world, [[pcsh.policy({ network = { denied_domains = { "other.test" } } })]])
    for script, flags in pairs({
      ["curl -s other.test"] = {},
      ["curl -s site.test"] = { "--no-ask" },
    }) do
      local result = expect.failure(on_terminal(script, { flags = flags }):wait())
      assert.equal(0, count_prompts(result))
      expect.mentions(result.stdout, "blocked: net")
    end
  end)

  it("refuses a background process whose prompt is still up when the command ends", function()
    local script = [[
trap '' HUP; (curl -s site.test || echo no) >part 2>&1 && mv part got &
until [ -e end ]; do sleep 0.02; done]]
    local terminal = on_terminal(script, { on = "dev" })
    terminal:expect("%[a%] always: ")
    files.write(world.project .. "/end", "")
    expect.success(terminal:wait())
    assert.equal("no\n", what_came())
  end)

  it("is none in the weaker mode, where a rule that opens any refuses the run", function()
    config.user(world, "pcsh.policy({ weaker_isolation = true })")
    for _, on in ipairs(World.TARGETS) do
      local options = { on = on, via = { uv.cwd() .. "/build/outer-filter", "listener" } }
      local result = expect.failure(world:run(curl("--max-time", "4", "github.com"), options))
      expect.mentions(
        result.stderr,
        { "could not resolve", "failed to connect", "couldn't connect" }
      )
      for _, flag in ipairs({ "--allow-net=site.test", "--publish=3000" }) do
        -- A keeper that outlives the listener's holder is free of it.
        world:pcsh({ "stop", "dev" })
        options.flags = { flag }
        expect.refusal(world:run({ "true" }, options), "no network", flag:match("=(.*)"))
      end
    end
    expect.success(world:pcsh({ "stop", "dev" }))
    expect.output("far 80\n", world:run(curl("github.com")))
  end)

  it("is given by a recipe to each of its runs apart", function()
    local script = [[
local results = pcsh.map({ "site.test", "other.test" }, function(allowed)
  local command = { "curl", "--silent", "site.test" }
  local network = { allowed_domains = { allowed } }
  return pcsh.run({ machine = "dev", command = command, network = network })
end)
io.write(results[1].stdout, results[2].blocked[1].target)]]
    expect.output("far 80\nsite.test:80", config.run_script(world, script))
  end)
end)
