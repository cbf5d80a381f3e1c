local World = require("support.world")
local exec = require("pcsh.exec")
local files = require("support.files")
local poll = require("support.poll")
local property = require("support.property")
local task = require("pcsh.task")

local function run(options)
  options.timeout = options.timeout or poll.DEADLINE
  return assert(exec.run(options))
end

local function sh(script, options, ...)
  options.command = { "sh", "-c", script, "sh", ... }
  return run(options)
end

describe("the executor", function()
  local world = World.per_spec()

  it("hands over each word as it is, with no shell", function()
    local words = { "$HOME", "*", "; touch made", "" }
    property.holds(function()
      words[#words + 1] = property.bytes()
    end)
    local result = run({ command = { "printf", "%s\\0", table.unpack(words) } })
    assert.equal(table.concat(words, "\0") .. "\0", result.stdout)
    assert.equal(127, run({ command = { "echo hello" } }).exit_code)
  end)

  it("gives the exit status and each stream apart", function()
    local result = sh("echo out; echo err >&2; exit 3", {})
    assert.same({ 3, "out\n", "err\n" }, { result.exit_code, result.stdout, result.stderr })
    assert.is_false(result.ok or result.truncated or result.timed_out)
  end)

  it("tells a signal from an exit status", function()
    local killed, exited = sh("kill -9 $$", {}), sh("exit 137", {})
    assert.same({ 137, 9, 137 }, { killed.exit_code, killed.signal, exited.exit_code })
    assert.is_nil(exited.signal)
  end)

  it("names a program that is missing, or can't be run", function()
    local plain = files.write(world.project .. "/plain", "")
    for program, status in pairs({ ["no-such-program"] = 127, [plain] = 126 }) do
      local result = run({ command = { program } })
      assert.equal(status, result.exit_code)
      assert.matches(program, result.problem, 1, true)
    end
  end)

  it("uses the folder and the whole environment that it is given", function()
    assert.equal(
      world.project .. "\n",
      run({ command = { "pwd" }, workdir = world.project }).stdout
    )
    assert.equal("A=b c\n", run({ command = { "/usr/bin/env" }, env = { A = "b c" } }).stdout)
    local _, refusal = exec.run({ command = { "true" }, workdir = "/no/such/folder" })
    assert.matches("/no/such/folder", refusal.message)
  end)

  it("keeps 1 MB of each stream, and the true size", function()
    local result = sh("head -c 1000000 /dev/zero; head -c 1000000 /dev/zero >&2", {})
    assert.is_false(result.truncated)
    result = run({ command = { "head", "-c", "3000000", "/dev/zero" } })
    assert.same(
      { 1000000, 3000000, true },
      { #result.stdout, result.stdout_bytes, result.truncated }
    )
  end)

  it("cuts at a character, wherever the cap falls", function()
    local text = "aé語😀b"
    for cap = 0, #text do
      local result = run({ command = { "cat" }, stdin = text, max_output = cap })
      assert.equal(text:sub(1, utf8.offset(text, 0, cap + 1) - 1), result.stdout)
      assert.equal(cap < #text, result.truncated)
    end
  end)

  it("passes stdin of any size, and streams all output past the cap", function()
    for _, size in ipairs({ 0, 1, 65537, 16 << 20 }) do
      local input, chunks = ("\0\255abcde"):rep(size // 7 + 1):sub(1, size), {}
      run({
        command = { "cat" },
        stdin = input,
        on_output = function(chunk)
          chunks[#chunks + 1] = chunk
        end,
      })
      assert.is_true(table.concat(chunks) == input, size)
    end
  end)

  it("gives an empty stdin by default, and lets a command leave its input unread", function()
    assert.equal("0\n", run({ command = { "wc", "-c" } }).stdout)
    assert.is_true(run({ command = { "true" }, stdin = ("x"):rep(4 << 20) }).ok)
  end)

  it("returns with its command, though a background child holds the pipes", function()
    local sleeper = world:sleeper()
    local result = sh('sleep "$1" & echo done', {}, sleeper.duration)
    assert.same({ true, "done\n" }, { result.ok, result.stdout })
    sleeper:await(1)
  end)

  it("times out with 124, and leaves none of the tree", function()
    local sleeper = world:sleeper()
    local result =
      sh('sleep "$1" & setsid sleep "$1" & wait', { timeout = "300ms" }, sleeper.duration)
    assert.same({ 124, true }, { result.exit_code, result.timed_out })
    assert.matches("300ms", result.problem)
    assert.same({}, sleeper:pids())
  end)

  describe("when cancelled", function()
    local function cancel_once_ready(script, ...)
      local cancel
      return sh(script, {
        on_start = function(given)
          cancel = given
        end,
        on_output = function()
          cancel()
        end,
      }, ...)
    end

    it("sends TERM, which is not a timeout", function()
      local result = cancel_once_ready("echo ready; exec sleep 99")
      assert.same({ 143, false, "ready\n" }, { result.exit_code, result.timed_out, result.stdout })
    end)

    it("sends KILL to all that outlives TERM, in any session", function()
      local sleeper = world:sleeper()
      local script = [[
        trap "" TERM; setsid sleep "$1" &
        trap "echo got TERM" TERM; echo ready; while :; do wait; done]]
      local result = cancel_once_ready(script, sleeper.duration)
      assert.same({ 137, "ready\ngot TERM\n" }, { result.exit_code, result.stdout })
      assert.same({}, sleeper:pids())
    end)
  end)

  it("runs many commands at once, each with its own streams and its own end", function()
    local script = 'cat; : >"$1"; until [ "$(ls | wc -l)" -eq 24 ]; do sleep 0.2; done; exit "$1"'
    local bodies = {}
    for number = 1, 24 do
      bodies[number] = function()
        local name = tostring(number)
        local result = sh(script, { stdin = name, workdir = world.project }, name)
        assert.same({ number, name }, { result.exit_code, result.stdout })
      end
    end
    table.insert(bodies, function()
      assert.is_true(run({ command = { "sleep", "99" }, timeout = "1ms" }).timed_out)
    end)
    task.all(bodies)
  end)

  it("leaves no descriptor open", function()
    run({ command = { "true" } })
    local before = #files.list("/dev/fd")
    for _, program in ipairs({ "cat", "false", "no-such-program" }) do
      run({ command = { program }, stdin = "text" })
    end
    assert.is_true(#files.list("/dev/fd") <= before)
  end)
end)
