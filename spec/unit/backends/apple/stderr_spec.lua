local stderr = require("pcsh.backends.apple.stderr")

describe("the stderr that Apple's CLI shares with a command", function()
  local function hear(launch, ...)
    local seen = { output = "", signals = {} }
    local heard = stderr.new(launch, {
      on_start = function(pid)
        seen.pid = pid
      end,
      on_output = function(chunk)
        seen.output = seen.output .. chunk
      end,
      on_unsent = function(signal)
        table.insert(seen.signals, signal)
      end,
    })
    for _, chunk in ipairs({ ... }) do
      heard:add(chunk)
    end
    seen.own = heard.own
    return seen
  end

  it("is parted at the mark, wherever the reads fall", function()
    local stream = "Warning! debug build\npcsh-1 42\nError: mine\npcsh-1 7\n"
    for cut = 1, #stream do
      local seen = hear({ id = "pcsh-1" }, stream:sub(1, cut), stream:sub(cut + 1))
      assert.same({ "Warning! debug build\n", "42" }, { seen.own, seen.pid })
      assert.equal("Error: mine\npcsh-1 7\n", seen.output)
    end
  end)

  it("is all the CLI's without the mark, though it names the container", function()
    local text = "Error: container with id pcsh-1 already exists\n"
    assert.same({ own = text, output = "", signals = {} }, hear({ id = "pcsh-1" }, text))
  end)

  it("finds the mark after a warning that names the container", function()
    assert.equal("42", hear({ id = "pcsh-1" }, "pcsh-1 is slow\npcsh-1 42\n").pid)
  end)

  it("loses the CLI's complaints about signals, whose keys come in any order", function()
    local error = '"error": invalidArgument: "missing signal in xpc message"'
    local seen = hear(
      { id = "pcsh-1" },
      "pcsh-1 42\nhalf ",
      ('failed to send signal: [%s, "signal": 28]\na line\n'):format(error),
      ('failed to send signal: ["signal": 2, %s]\n'):format(error),
      "failed to send signal: [mine]\n"
    )
    assert.same({ 28, 2 }, seen.signals)
    assert.equal("half a line\nfailed to send signal: [mine]\n", seen.output)
  end)
end)
