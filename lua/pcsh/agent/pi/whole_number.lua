-- A count as a model gives it may be a fraction, or out of range.

local MAX_NUMBER = 1 << 30

---@param number? number
---@param least integer
---@return integer
return function(number, least)
  return math.floor(math.min(math.max(number or least, least), MAX_NUMBER))
end
