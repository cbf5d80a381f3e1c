-- Every fenced block of the manual is run, or is listed in manual/not_run.lua.
--
-- manual/PAGE.lua runs the blocks of PAGE.md. It maps words that one block alone holds, followed
-- by any tags, to a function of a support.reader and that block.
local NOT_RUN = require("e2e.manual.not_run")
local Reader = require("support.reader")
local files = require("support.files")
local manual = require("support.manual")

local function cases_of(page)
  local name = page:match("([^/]+)%.md$"):lower()
  return files.exists("spec/e2e/manual/" .. name .. ".lua") and require("e2e.manual." .. name) or {}
end

-- The blocks that have something to run, without the steps that are listed. `count` gets how many
-- steps each entry of the list stands for.
local function runnable(page, count)
  local blocks = {}
  for _, block in ipairs(manual.blocks(page)) do
    local steps = {}
    for _, step in ipairs(block.steps) do
      local listed = false
      for _, entry in ipairs(NOT_RUN) do
        if entry[1] == page and step:sub(1, #entry[2]) == entry[2] then
          listed, count[entry] = true, (count[entry] or 0) + 1
        end
      end
      steps[#steps + 1] = not listed and step or nil
    end
    block.steps = steps
    blocks[#blocks + 1] = steps[1] and block or nil
  end
  return blocks
end

describe("the manual", function()
  local reader, listed = Reader.per_spec(), {}

  for _, page in ipairs(manual.pages()) do
    local blocks, covered = runnable(page, listed), {}

    for key, case in pairs(cases_of(page)) do
      local words, found = key:gsub(" #%l+", ""), {}
      for _, block in ipairs(blocks) do
        if block.text:find(words, 1, true) then
          found[#found + 1], covered[block] = block, true
        end
      end
      it(("is right in %s about %s"):format(page, key), function()
        assert.equal(1, #found, "one block must hold these words")
        case(reader, found[1])
      end)
    end

    for _, block in ipairs(blocks) do
      if not covered[block] then
        it(("runs or lists the block at %s:%d"):format(page, block.line), function()
          error("give it a case in spec/e2e/manual/, or a reason in not_run.lua:\n" .. block.text)
        end)
      end
    end
  end

  it("has each example that is listed as not run", function()
    for _, entry in ipairs(NOT_RUN) do
      assert.equal(
        1,
        listed[entry],
        ("one example in %s must start with %q"):format(entry[1], entry[2])
      )
    end
  end)
end)
