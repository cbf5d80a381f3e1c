local backends = require("support.backends")
local expect = require("support.expect")
local files = require("support.files")

backends.describe_runs("a command", function(world, on)
  it("gets its arguments intact", function()
    -- stylua: ignore
    local words = {
      "a b", "", "$HOME", "x'y", "a!b", "*", "--", "---", "-h", "--help", "; exit 3", "`id`", "\\",
      '"', "two\nlines", " é ", "'",
    }
    local result = world:run({ "printf", "[%s]", table.unpack(words) }, on())
    expect.output("[" .. table.concat(words, "][") .. "]", result)
    assert.equal("", result.stderr)
  end)

  it(
    "keeps its outputs apart, and its status, even one that a tool might take for its own",
    function()
      for _, status in ipairs({ 1, 64 }) do
        local script = 'echo out; printf "Error: XPC connection error" >&2; exit "$1"'
        local result = expect.exit(status, world:sh(script, on({ args = { tostring(status) } })))
        assert.same({ "out\n", "Error: XPC connection error" }, { result.stdout, result.stderr })
      end
      expect.exit(137, world:sh("kill -9 $$", on()))
    end
  )

  it("is 127 if it is not there, and 126 if it can't be run", function()
    expect.mentions(expect.exit(127, world:run({ "no-such-tool" }, on())).stderr, "no-such-tool")
    files.write(world.project .. "/notes", "text", "644")
    expect.mentions(expect.exit(126, world:run({ "./notes" }, on())).stderr, "notes")
  end)

  it("reads stdin to its end", function()
    local bytes = ("\0\255line\n"):rep(10000)
    assert.is_true(bytes == expect.success(world:run({ "cat" }, on({ stdin = bytes }))))
  end)

  it("starts in the current folder of the project, and writes there", function()
    local inner = files.mkdir(world.project .. "/a b")
    files.write(world.project .. "/.git/config", "")
    expect.output(inner .. "\n", world:sh("pwd; echo made >../file", on({ cwd = inner })))
    assert.equal("made\n", files.read(world.project .. "/file"))
  end)

  it("starts where --workdir says, and is refused if that is missing", function()
    expect.output("/etc\n", world:run({ "pwd" }, on({ flags = { "--workdir", "/etc" } })))
    expect.refusal(world:run({ "pwd" }, on({ flags = { "--workdir", "typo" } })), "typo")
    assert.same({}, files.list(world.project))
  end)

  it("gets the variables that were asked for, and no others of the host's", function()
    local flags = { "--env", "GIVEN=-a b=c\nd", "--env", "EMPTY=", "--env", "PASSED" }
    local env = { PASSED = "yes", TOKEN = "secret", EMPTY = "full", TZ = "UTC" }
    local script = 'printf "[%s]" "$GIVEN" "${EMPTY-unset}" "$PASSED" "${TOKEN-unset}" "$TZ"'
    local result = world:sh(script, on({ flags = flags, env = env }))
    expect.output("[-a b=c\nd][][yes][unset][UTC]", result)
  end)

  it("returns at once, though a child holds its output", function()
    expect.output("done\n", world:sh("sleep 200 & echo done", on()))
  end)

  it("has its outputs captured, and cut with their true size", function()
    local script = "echo out; head -c 1000100 /dev/zero | tr '\\0' e >&2; exit 1"
    local answer = expect.json(world:sh(script, on({ flags = { "--json" } })))
    local details = expect.tool_error("command_failed", answer)
    assert.same({ 1, "out\n", true }, { details.exitCode, details.stdout, details.truncated })
    assert.equal(1000100, details.stderrBytes)
    assert.is_true(details.stderr == ("e"):rep(1000000))
  end)
end)
