-- Seeded fuzzing for Lua: valid samples, damaged at random.
local property = require("support.property")
local scale = require("stress.scale")

local mutate = {}

-- Each gives what replaces a piece of the text.
local EDITS = {
  function()
    return ""
  end,
  function(piece)
    return piece:rep(math.random(2, 70))
  end,
  function()
    return string.char(property.pick({ 0, math.random(255), math.random(32, 126) }))
  end,
  property.bytes,
  function(piece, samples)
    local other = property.pick(samples)
    local from = math.random(#other + 1)
    return other:sub(from, from + math.random(0, 12)) .. piece
  end,
}

function mutate.one_of(samples)
  local text = property.pick(samples)
  for _ = 1, math.random(0, 3) do
    local from = math.random(#text + 1)
    local to = from + math.random(-1, 3)
    local replacement = property.pick(EDITS)(text:sub(from, to), samples)
    text = text:sub(1, from - 1) .. replacement .. text:sub(to + 1)
  end
  return text
end

-- Calls `check` on many inputs from `make`, a function or a list of samples. It returns whether the
-- input was accepted. Both must happen, or the inputs have missed half of the parser.
function mutate.fuzz(name, make, check)
  local runs, accepted = scale.pick(2000, 100000), 0
  for run = 1, runs do
    math.randomseed(scale.seed, run)
    local input = type(make) == "table" and mutate.one_of(make) or make()
    accepted = accepted + (scale.at(("on %q"):format(input), check, input) and 1 or 0)
  end
  math.randomseed()
  assert(accepted > 0 and accepted < runs, ("%d of %d were accepted"):format(accepted, runs))
  scale.report("%d inputs to %s, %d of them accepted: 0 faults", runs, name, accepted)
end

-- luassert is too slow for so many inputs, so these two stand in for it.
mutate.check = assert

function mutate.same(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then
    return a == b
  end
  for key, value in pairs(a) do
    if not mutate.same(value, b[key]) then
      return false
    end
  end
  for key in pairs(b) do
    if a[key] == nil then
      return false
    end
  end
  return true
end

-- A message is one line, and safe to show.
function mutate.expect_line(message)
  assert(utf8.len(message) and not message:find("%c"), ("the message is %q"):format(message))
end

function mutate.expect_refusal(refusal)
  assert(type(refusal.code) == "string", "the refusal has no code")
  mutate.expect_line(refusal.message)
end

return mutate
