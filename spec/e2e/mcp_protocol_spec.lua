local Conversation = require("support.conversation")
local World = require("support.world")
local cjson = require("cjson")
local config = require("support.config")
local expect = require("support.expect")
local files = require("support.files")
local poll = require("support.poll")
local procfs = require("support.procfs")
local uv = require("luv")

describe("pcsh mcp, on the wire", function()
  local world = World.per_spec()

  local function serve()
    return Conversation.new(world:spawn({ World.PCSH, "mcp" }, { stdin = true }))
  end

  local function bridges()
    local pids = {}
    for _, pid in ipairs(procfs.find({ "/proc/self/exe", "--bridge" })) do
      pids[#pids + 1] = uv.fs_readlink(("/proc/%d/cwd"):format(pid)) == world.project and pid or nil
    end
    return pids
  end

  local function request(id, method, params)
    return cjson.encode({ jsonrpc = "2.0", id = id, method = method, params = params })
  end

  local function run(id, command)
    local arguments = { action = "run", image = "host", command = command }
    return request(id, "tools/call", { name = "container_sandbox", arguments = arguments })
  end

  -- What the server says to a line, before it answers the ping that follows.
  local function replies_to(talk, line)
    local skipped = #talk:all()
    talk:send(line)
    talk:send(request("after", "ping"))
    talk:await({ id = "after" }, skipped)
    return table.move(talk:all(), skipped + 1, #talk:all() - 1, 1, {})
  end

  it("repeats a version that it speaks, and else names its newest", function()
    local talk = serve()
    for asked, given in pairs({ ["2024-11-05"] = "2024-11-05", ["1999-01-01"] = "2025-11-25" }) do
      local reply = replies_to(talk, request(0, "initialize", { protocolVersion = asked }))[1]
      assert.equal(given, reply.result.protocolVersion)
    end
  end)

  it("echoes ids exactly, and takes CRLF, a BOM and blank lines", function()
    local input = '\u{FEFF}{"jsonrpc":"2.0","id":0,"method":"ping"}\r\n\r\n'
      .. '{"jsonrpc":"2.0","id":"7","method":"ping"}\n'
      .. '{"jsonrpc":"2.0","id":9007199254740991,"method":"ping"}'
    local reply = '{"id":%s,"jsonrpc":"2.0","result":{}}\n'
    local wanted = reply:format("0") .. reply:format('"7"') .. reply:format("9007199254740991")
    expect.output(wanted, world:pcsh({ "mcp" }, { stdin = input }))
  end)

  it("answers each malformed message with an error, and goes on", function()
    local talk = serve()
    for line, wanted in pairs({
      ["{"] = { -32700, cjson.null },
      ['{"jsonrpc":"2.0","id":1,"method":"ping"} trailing'] = { -32700, 1 },
      ['{"jsonrpc":"2.0","id":1,"method":"\xFF"}'] = { -32700, 1 },
      ['{"method":"ping","params":{"half":"\\ud83d"},"jsonrpc":"2.0","id":2}'] = { -32700, 2 },
      [("["):rep(5000)] = { -32700, cjson.null },
      ["null"] = { -32600, cjson.null },
      ["42"] = { -32600, cjson.null },
      ["[]"] = { -32600, cjson.null },
      ["[" .. request(1, "ping") .. "]"] = { -32600, cjson.null },
      ['{"id":1,"method":"ping"}'] = { -32600, 1 },
      ['{"jsonrpc":"2.0","id":1,"method":5}'] = { -32600, 1 },
      ['{"jsonrpc":"2.0","id":{},"method":"ping"}'] = { -32600, cjson.null },
      [request(1, "resources/list")] = { -32601, 1 },
      [request(1, "tools/call", "text")] = { -32602, 1 },
      [request(1, "tools/call", { name = "other" })] = { -32602, 1 },
      [request(1, "tools/call", { name = "container_sandbox", arguments = { 1 } })] = { -32602, 1 },
    }) do
      local replies = replies_to(talk, line)
      assert.same({ 1, wanted }, { #replies, { replies[1].error.code, replies[1].id } }, line)
    end
  end)

  it("never answers a notification, or a response", function()
    local talk = serve()
    for _, line in ipairs({
      request(nil, "notifications/initialized"),
      request(nil, "ping"),
      request(nil, "notifications/cancelled"),
      request(nil, "notifications/cancelled", { requestId = 99 }),
      '{"jsonrpc":"2.0","id":"pcsh-1","result":{}}',
    }) do
      assert.same({}, replies_to(talk, line))
    end
  end)

  it("makes bad arguments the tool's failure, which the model sees", function()
    local talk = serve()
    for id, arguments in ipairs({
      "",
      ',"arguments":{"action":"create","image":"host","cpus":1e999}',
    }) do
      local line =
        '{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"container_sandbox"%s}}'
      talk:send(line:format(id, arguments))
      assert.equal("bad_request", talk:await({ id = id }).result.structuredContent.code)
    end
  end)

  it("refuses an oversized message, under its id wherever clients put it", function()
    local talk, filler = serve(), ("x"):rep(12 << 20)
    for line, id in pairs({
      ['{"jsonrpc":"2.0","id":5,"method":"ping","params":{"a":"%s"}}'] = 5,
      ['{"method":"ping","params":{"a":"%s"},"jsonrpc":"2.0","id":"last"}'] = "last",
      ['{"jsonrpc":"2.0","method":"ping","id":6,"params":{"id":0,"a":"%s"}}'] = 6,
      ['{"method":"ping","params":{"a":"%s","id":0},"id":7,"jsonrpc":"2.0"}'] = 7,
      ['{"method":"ping","params":{"id":0,"a":"%s","id":0}}'] = cjson.null,
      ["%s"] = cjson.null,
    }) do
      local replies = replies_to(talk, line:format(filler))
      assert.same({ 1, -32600, id }, { #replies, replies[1].error.code, replies[1].id })
      expect.mentions(replies[1].error.message, "2 MB")
    end
  end)

  it("refuses an id that is in use, and sends nothing for a cancelled call", function()
    local talk, sleeper = serve(), world:sleeper()
    talk:send(run(1, sleeper.argv))
    sleeper:await(1)
    assert.equal(-32600, replies_to(talk, run(1, { "true" }))[1].error.code)
    talk:send(request(nil, "notifications/cancelled", { requestId = 1 }))
    sleeper:await(0)
    talk.process:finish_input("")
    expect.success(talk.process:wait())
    assert.equal(1, #talk:matching({ id = 1 }))
  end)

  it("tells a call that it waits its turn, and lists meanwhile", function()
    local talk, sleeper = serve(), world:sleeper()
    for id = 1, 32 do
      talk:send(run(id, sleeper.argv))
    end
    local late = cjson.decode(run(33, { "true" }))
    late.params._meta = { progressToken = "late" }
    talk:send(late)
    talk:send(request(34, "tools/list"))
    assert.equal("container_sandbox", talk:await({ id = 34 }).result.tools[1].name)
    expect.mentions(talk:await({ method = "notifications/progress" }).params.message, "its turn")
    assert.same({}, talk:matching({ id = 33 }))
    talk:send(request(nil, "notifications/cancelled", { requestId = 1 }))
    assert.is_false(talk:await({ id = 33 }).result.isError)
    talk.process:finish_input("")
    talk.process:wait()
    sleeper:await(0)
  end)

  it("keeps the links in the path that --project has", function()
    local link = files.link(world.home .. "/short", world.project)
    local server = world:spawn(
      { World.PCSH, "mcp", "--project", link },
      { stdin = true, cwd = "/" }
    )
    local talk = Conversation.new(server)
    talk:send(run(1, { "test", "-d", link .. "/" }))
    assert.is_false(talk:await({ id = 1 }).result.isError)
  end)

  it("takes an answer that it can't read for a no", function()
    local talk, notes = serve(), files.write(world.home .. "/notes.txt", "private\n")
    talk:send(request(0, "initialize", { capabilities = { elicitation = {} } }))
    for call, result in ipairs({ '{"half":"\\ud83d"}', "null" }) do
      local skipped = #talk:all()
      talk:send(run(call, { "cat", notes }))
      local id = talk:await({ method = "elicitation/create" }, skipped).id
      talk:send(('{"jsonrpc":"2.0","id":%q,"result":%s}'):format(id, result))
      assert.equal(notes, talk:await({ id = call }).result.structuredContent.blocked[1].target)
    end
  end)

  it("has the client list again once a tier has changed, and only then", function()
    local talk, changed = serve(), { method = "notifications/tools/list_changed" }
    config.user(world, 'pcsh.tier("huge", { cpus = 16, memory = "16G" })')
    talk:send(request(1, "tools/list"))
    talk:await({ id = 1 })
    for id, command in ipairs({ "no list", { "true" } }) do
      talk:send(run("call " .. id, command))
      talk:await({ id = "call " .. id })
    end
    assert.same({}, talk:matching(changed))
    config.user(world, 'pcsh.tier("huge", { cpus = 8, memory = "16G" })')
    talk:send(run(2, { "true" }))
    talk:await({ id = 2 })
    assert.equal(1, #talk:matching(changed))
  end)

  it("names the question that a command did not wait for", function()
    local talk, notes = serve(), files.write(world.home .. "/notes.txt", "private\n")
    talk:send(request(0, "initialize", { capabilities = { elicitation = {} } }))
    talk:send(run(1, { "sh", "-c", 'cat "$0" & until [ -e go ]; do sleep 0.01; done', notes }))
    talk:await({ method = "elicitation/create" })
    files.write(world.project .. "/go", "")
    assert.equal(notes, talk:await({ id = 1 }).result.structuredContent.blocked[1].target)
  end)

  it("answers every request of a file before it ends, and puts no form to it", function()
    local notes = files.write(world.home .. "/notes.txt", "private\n")
    local hello = request(0, "initialize", { capabilities = { elicitation = {} } })
    local path = files.write(world.root .. "/requests", hello .. "\n" .. run(1, { "cat", notes }))
    local process = world:spawn({ "sh", "-c", 'exec "$0" mcp <"$1"', World.PCSH, path })
    expect.success(process:wait())
    local result = Conversation.new(process):await({ id = 1 }).result
    assert.equal(notes, result.structuredContent.blocked[1].target)
  end)

  for _, ending in ipairs({ "the end of stdin", "sigterm", "sigkill" }) do
    it("leaves nothing behind after " .. ending, function()
      local talk, sleeper = serve(), world:sleeper()
      talk:send(run(1, sleeper.argv))
      sleeper:await(1)
      if ending:find("^sig") then
        talk.process:kill(ending)
      else
        talk.process:finish_input("")
      end
      talk.process:wait()
      sleeper:await(0)
      poll.until_true("the bridges to end", function()
        return #bridges() == 0
      end)
    end)
  end

  it("goes on when the process that it keeps ready is killed", function()
    local talk = serve()
    talk:send(run(1, { "true" }))
    talk:await({ id = 1 })
    local spare = poll.until_true("only the spare", function()
      return #bridges() == 1 and bridges()[1]
    end)
    uv.kill(spare, "sigkill")
    poll.until_true("the server to notice", function()
      return not procfs.state(spare)
    end)
    talk:send(run(2, { "echo", "again" }))
    assert.equal("again\n", talk:await({ id = 2 }).result.structuredContent.stdout)
  end)

  it("gives a command no way to speak for the server", function()
    local talk = serve()
    talk:send(run(1, { "sh", "-c", "ls /proc/$$/fd" }))
    assert.equal("0\n1\n2\n", talk:await({ id = 1 }).result.structuredContent.stdout)
  end)

  it("says what --bridge is for when a person types it", function()
    expect.refusal(world:pcsh({ "--bridge" }), "pcsh mcp")
  end)
end)
