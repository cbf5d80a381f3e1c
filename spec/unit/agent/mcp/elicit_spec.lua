local Peer = require("pcsh.agent.mcp.peer")
local elicit = require("pcsh.agent.mcp.elicit")
local json = require("pcsh.json")
local poll = require("support.poll")

describe("a form", function()
  local sent, answers, peer

  local function show(timeout_ms)
    sent, answers = {}, {}
    peer = Peer.new(function(message)
      sent[#sent + 1] = message
    end, { requests = {}, notifications = {} })
    elicit(
      peer,
      { kind = "confirm", message = "May it?", timeout_ms = timeout_ms },
      function(answer)
        answers[#answers + 1] = answer or false
      end
    )
  end

  local function reply(fields)
    fields.jsonrpc, fields.id = "2.0", sent[1].id
    peer:receive(json.encode(fields))
  end

  it("is answered only by one that is accepted", function()
    for fields, answer in pairs({
      [{ result = { action = "accept", content = { answer = true } } }] = true,
      [{ result = { action = "decline", content = { answer = true } } }] = false,
      [{ result = { action = "accept" } }] = false,
      [{ result = "yes" }] = false,
      [{ error = { code = -32601, message = "no forms here" } }] = false,
    }) do
      show(0)
      reply(fields)
      assert.same({ answer }, answers)
    end
  end)

  it("is withdrawn when its time is up, and a late yes counts for nothing", function()
    show(1)
    poll.until_true("the form to time out", function()
      return #answers > 0
    end)
    reply({ result = { action = "accept", content = { answer = true } } })
    assert.same({ false }, answers)
    assert.same(
      { "notifications/cancelled", sent[1].id },
      { sent[2].method, sent[2].params.requestId }
    )
  end)
end)
