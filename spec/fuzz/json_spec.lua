local Peer = require("pcsh.agent.mcp.peer")
local commented = require("pcsh.policy.commented_json")
local json = require("pcsh.json")
local lines = require("pcsh.agent.lines")
local mutate = require("fuzz.mutate")
local property = require("support.property")

local check = mutate.check

describe("under fuzzing,", function()
  it(
    "JSON is refused with a reason, or read as a value that is written and read the same",
    function()
      local samples = {
        '{"a":[1,-2.5,1e3,true,null,{"b":{}}],"c":"\\u00e9\\ud83d\\ude00\\n\\/\\\\/","d":null}',
        '\u{FEFF}[9007199254740993,-0,1e999,0.1,[[[]]],{"1":2,"":3}]',
      }
      mutate.fuzz("the JSON wrapper", samples, function(text)
        local value, problem = json.decode(text)
        check((value == nil) == (problem ~= nil), "it gave both a value and a problem, or neither")
        if problem then
          return false
        end
        check(not text:find("\0", 1, true), "what follows a NUL was dropped")
        local written = json.encode(value)
        check(
          utf8.len(written) and not written:find("[\0-\31]"),
          "it wrote more than a line of UTF-8"
        )
        local again = json.decode(written)
        check(again ~= nil, "it can't read what it wrote")
        check(mutate.same(again, json.decode(json.encode(again))), "it changes each time")
        return true
      end)
    end
  )

  it("a sandbox.json means the same with any comments between its tokens", function()
    local function comment()
      local text = property.text() .. property.pick({ "", '"', "//", "/*", "*", "\\" })
      local block = "/*" .. text:gsub("%*/", "* /") .. "*/"
      return property.pick({ "", block, "//" .. text:gsub("[\r\n]", "") .. "\r\n" })
    end
    local wanted
    local function document()
      wanted = property.text() .. property.pick({ "", "//x", "/*", "/**/", "\\", '\\"//' })
      local tokens = { "", "{", '"k"', ":", "[", json.encode(wanted), "]", "}" }
      if math.random(10) == 1 then
        wanted, tokens[#tokens] = nil, "/*}*/"
      end
      for index, token in ipairs(tokens) do
        tokens[index] = token .. comment()
      end
      return table.concat(tokens)
    end
    mutate.fuzz("the comment stripper", document, function(text)
      local read = commented.parse("sandbox.json", text)
      check((read and read.k[1]) == wanted, "a comment changed its meaning")
      return read
    end)
  end)

  it("a damaged sandbox.json is read as plain JSON would be, or refused by its line", function()
    local samples = {
      '// top\n{"network": {"allowedDomains": ["a.test", "*.b"]}, /* x\n */ "u": "a://b"}\n',
      '\u{FEFF}{"filesystem": {"denyWrite": ["**/*.pem", "a\\\\", "\\"/*"]}}\r\n',
    }
    mutate.fuzz("sandbox.json", samples, function(text)
      local read, refusal = commented.parse("sandbox.json", text)
      local plain = json.decode(text)
      if not read then
        mutate.expect_refusal(refusal)
        local line = tonumber(refusal.message:match("^sandbox%.json:(%d+):") or 1)
        check(line <= select(2, text:gsub("\n", "")) + 1, "it names a line past the end")
      elseif plain then
        check(mutate.same(plain, read), "it differs from plain JSON")
      end
      return read
    end)
  end)

  it("MCP answers each line at most once, in JSON-RPC, and then the next request", function()
    local samples = {
      '{"jsonrpc":"2.0","id":1,"method":"ping"}',
      '{"jsonrpc":"2.0","id":"a","method":"initialize","params":{"protocolVersion":"2025-06-18",'
        .. '"capabilities":{"elicitation":{"form":{}}}}}',
      '{"method":"tools/list","params":{"cursor":null,"_meta":{}},"jsonrpc":"2.0","id":2}',
      '{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}',
      '{"jsonrpc":"2.0","id":"pcsh-1","result":{"action":"accept"}}',
    }
    local session, replies = { cancels = {} }, nil
    local methods = require("pcsh.agent.mcp.methods")(session)
    -- These would start processes.
    methods.requests["tools/call"], methods.requests["tools/list"] = nil, nil
    session.peer = Peer.new(function(message)
      replies[#replies + 1] = json.decode(json.encode(message))
    end, methods)
    local feed = lines.splitter({
      limit = 300,
      on_line = function(line)
        session.peer:receive(line)
      end,
      on_oversized = function(head, tail)
        session.peer:refuse_unread(head, tail, "too long")
      end,
    })
    mutate.fuzz("the MCP framing", samples, function(text)
      replies = {}
      local sent = text .. '\n{"jsonrpc":"2.0","id":"next","method":"ping"}\n'
      local cut = math.random(#sent)
      feed(sent:sub(1, cut))
      feed(sent:sub(cut + 1))
      local last = table.remove(replies)
      check(last.id == "next" and last.result, "the next request got no answer")
      check(#replies <= select(2, text:gsub("\n", "")) + 1, "a line got two answers")
      for _, reply in ipairs(replies) do
        check(reply.jsonrpc == "2.0" and not reply.result ~= not reply.error, "it is not JSON-RPC")
        check(reply.result or reply.error.code ~= Peer.INTERNAL, "a handler raised an error")
      end
      return not (replies[1] and replies[1].error)
    end)
  end)
end)
