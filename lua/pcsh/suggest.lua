-- "Did you mean".

local M = {}

local MAX_LENGTH = 64

---Edits needed to turn one word into the other, where swapping two neighbours is one edit.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local rows = {}
  for i = 0, #a do
    rows[i] = {}
    for j = 0, #b do
      local cost = i + j
      if i > 0 and j > 0 then
        local change = a:byte(i) == b:byte(j) and 0 or 1
        cost = math.min(rows[i - 1][j] + 1, rows[i][j - 1] + 1, rows[i - 1][j - 1] + change)
      end
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        cost = math.min(cost, rows[i - 2][j - 2] + 1)
      end
      rows[i][j] = cost
    end
  end
  return rows[#a][#b]
end

---@param word string
---@param choices string[]
---@return string?
function M.nearest(word, choices)
  local typed = word:sub(1, MAX_LENGTH):lower()
  local best, best_distance = nil, math.max(1, #typed // 3) + 1
  for _, choice in ipairs(choices) do
    if choice == word then
      return choice
    end
    local is_prefix = #typed >= 3 and choice:lower():sub(1, #typed) == typed
    local edits = is_prefix and 1 or distance(typed, choice:lower())
    if edits < best_distance then
      best, best_distance = choice, edits
    end
  end
  return best
end

---The next step after an unknown word.
---@param word string
---@param choices string[]
---@param otherwise? string said when nothing is near, in place of the list of choices
---@return string
function M.hint(word, choices, otherwise)
  local nearest = M.nearest(word, choices)
  if nearest then
    return ('did you mean "%s"?'):format(nearest)
  end
  return otherwise or ("use one of " .. table.concat(choices, ", "))
end

return M
