local Process = require("support.process")
local guest = require("pcsh.backends.apple.guest")

describe("a command that is quoted for a machine's shell", function()
  -- stylua: ignore
  local PIECES = { "'", '"', "\\", " ", "\n", "\t", "$x", "`", "*", "!", ";", "#", "~", "-", "é" }

  local function random_words()
    local words = {}
    for index = 1, 300 do
      words[index] = ""
      for _ = 1, math.random(0, 6) do
        words[index] = words[index] .. PIECES[math.random(#PIECES)]
      end
    end
    return words
  end

  for _, shell in ipairs({ { "dash" }, { "bash" }, { "busybox", "sh" } }) do
    it("comes out of " .. shell[1] .. " as it went in", function()
      math.randomseed(8)
      local words = random_words()
      local argv = guest.launch("/", nil, { "printf", "%s\\0", table.unpack(words) })
      local line = table.concat(guest.through_shell(argv), " ")
      local result = Process.run(table.move({ "-c", line }, 1, 2, #shell + 1, shell))
      assert.equal(table.concat(words, "\0") .. "\0", result.stdout)
    end)
  end
end)
