local property = require("support.property")
local words = require("pcsh.agent.pi.words")

describe("the words of a slash command", function()
  it("are split at spaces, grouped by quotes, and never expanded", function()
    for line, wanted in pairs({
      [""] = {},
      [" run\tdev  --  ls "] = { "run", "dev", "--", "ls" },
      ["echo $HOME * a\\b"] = { "echo", "$HOME", "*", "a\\b" },
      [ [[sh -c 'echo "a b"' "it's" '' --env=A="b c"]] ] = {
        "sh",
        "-c",
        'echo "a b"',
        "it's",
        "",
        "--env=A=b c",
      },
    }) do
      assert.same(wanted, (words(line)))
    end
  end)

  it("hold any text that is quoted", function()
    property.holds(function()
      local wanted, typed = property.list(4, property.text), {}
      for index, word in ipairs(wanted) do
        typed[index] = "'" .. word:gsub("'", [['"'"']]) .. "'"
      end
      assert.same(wanted, (words(table.concat(typed, " "))))
    end)
  end)

  it("are refused if a quote is left open", function()
    assert.matches('a " is not closed', select(2, words('echo "a')).message)
  end)
end)
