-- Seeded property tests. A failure names its seed, and the same seed gives the same values.
local property = {}

local RUNS = 200

-- What tends to break text handling, from quotes and controls to broken UTF-8.
-- stylua: ignore
local PIECES = {
  "a", "Z", "7", " ", "-", "=", "/", ".", "'", '"', "\\", "$", "%", "*", "!", "~", "\n", "\r", "\t",
  "\27", "\127", "é", "語", "😀", "\u{85}", "\u{202E}", "\u{FEFF}",
}
local BROKEN_PIECES = { "\xFF", "\x80", "\xC3", "\xE2\x82", "\xC0\xAF", "\xED\xA0\x80" }

function property.pick(choices)
  return choices[math.random(#choices)]
end

-- An array of up to `longest` values from `make`.
function property.list(longest, make)
  local values = {}
  for index = 1, math.random(0, longest) do
    values[index] = make()
  end
  return values
end

-- Valid UTF-8 without NUL.
function property.text()
  return table.concat(property.list(12, function()
    return property.pick(PIECES)
  end))
end

-- Any bytes but NUL.
function property.bytes()
  return table.concat(property.list(12, function()
    return property.pick(math.random(4) == 1 and BROKEN_PIECES or PIECES)
  end))
end

-- Calls `check` once for each seed.
function property.holds(check, runs)
  for seed = 1, runs or RUNS do
    math.randomseed(seed)
    local held, problem = pcall(check)
    if not held then
      error(
        ("with seed %d: %s"):format(seed, type(problem) == "table" and problem.message or problem),
        2
      )
    end
  end
  math.randomseed()
end

return property
