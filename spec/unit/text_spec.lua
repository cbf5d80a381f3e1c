local Process = require("support.process")
local property = require("support.property")
local text = require("pcsh.text")

describe("text", function()
  it("keeps valid UTF-8, and marks each byte that is not", function()
    assert.equal("né😀", text.valid_utf8("né😀"))
    assert.equal("a\u{FFFD}b\u{FFFD}\u{FFFD}", text.valid_utf8("a\xFFb\xE2\x82"))
    property.holds(function()
      assert.is_truthy(utf8.len(text.valid_utf8(property.bytes())))
    end)
  end)

  it("loses only the split character, wherever it is cut", function()
    property.holds(function()
      local whole = property.text()
      for cut = 0, #whole do
        local kept = whole:sub(1, utf8.offset(whole, 0, cut + 1) - 1)
        assert.equal(kept, text.trim_partial_character(whole:sub(1, cut)))
      end
    end)
  end)

  it("spells out what would steer a terminal or reorder a line", function()
    assert.equal("\\x1b[2J\\x0d\\x00", text.escape("\27[2J\r\0"))
    assert.equal("\\u{9b}\\u{202e}\\u{2066}\\u{61c}", text.escape("\u{9B}\u{202E}\u{2066}\u{61C}"))
    assert.equal("\\u{ad}\\u{2060}\\u{e0041}", text.escape("\u{AD}\u{2060}\u{E0041}"))
    assert.equal("é 語 😀", text.escape("é 語 😀"))
  end)

  it("can be escaped twice with no further change", function()
    property.holds(function()
      local once = text.escape(property.bytes())
      assert.not_matches("%c", once)
      assert.equal(once, text.escape(once))
    end)
  end)

  it("is quoted briefly, and cut at a character", function()
    assert.equal('"nil"', text.quote(nil))
    assert.equal('"' .. ("語"):rep(66) .. '..."', text.quote(("語"):rep(1000)))
  end)

  it("fills a format, and never reads a value as one", function()
    assert.equal('"%d\\x0a" is 50% of 1.5', text.format("%q is %d%% of %.1f", "%d\n", 50, 1.5))
  end)

  it("shows a command with no more quotes than it needs", function()
    local words = { "env", "A=1", "a b", "", "it's", "=ls", "é\n" }
    assert.equal([[env A=1 'a b' '' 'it'\''s' '=ls' $'\xc3\xa9\x0a']], text.command_line(words))
  end)

  it("shows a command that a shell reads back as the same words", function()
    local words = {}
    property.holds(function()
      words[#words + 1] = property.bytes()
    end)
    local line = text.command_line(words)
    assert.equal(line, text.escape(line))
    local echoed = Process.run({ "bash", "-c", "printf '%s\\0' " .. line }).stdout
    assert.equal(table.concat(words, "\0") .. "\0", echoed)
  end)

  it("lines up columns by characters, with no trailing spaces", function()
    assert.equal("> é    1\n> abc", text.columns({ { "é", "1" }, { "abc", "" } }, "> "))
  end)
end)
