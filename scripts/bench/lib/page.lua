-- page.lua DOCS: reads the benchmarks' report on stdin, and writes the figures into
-- DOCS/performance.md and their chart to DOCS/performance.svg.

local FIRST, LAST = "<!-- figures -->", "<!-- end of figures -->"
local ROW_HEIGHT, LABEL_WIDTH, UNIT_WIDTH, LONGEST = 20, 330, 160, 2.6

---@class Figure
---@field name string
---@field value number
---@field target number
---@field met boolean
---@field detail string

---@return Figure[]
local function read_figures()
  local figures, group = {}, ""
  for line in io.lines() do
    local name, value, target, verdict, detail =
      line:match("^  (.-)%s+(-?[%d.]+)  target%s+([%d.]+)  (%a+)%s+(.*)$")
    group = line:match("^%l+$") or group
    figures[#figures + 1] = name
      and {
        name = group .. ": " .. name,
        value = tonumber(value),
        target = tonumber(target),
        met = verdict == "ok",
        detail = detail,
      }
  end
  return figures
end

---@param path string
---@return string
local function read(path)
  local file <close> = assert(io.open(path))
  return file:read("a")
end

---@param path string
---@param text string
local function write(path, text)
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(text))
end

---@return string
local function hardware()
  local cpus = read("/proc/cpuinfo")
  local _, count = cpus:gsub("%f[^\n%z]processor", "")
  local model = cpus:match("model name%s*: ([^\n]+)") or "CPUs"
  local kernel = read("/proc/sys/kernel/osrelease"):match("^[%d.]+%d")
  local system = read("/etc/os-release"):match('PRETTY_NAME="([^"]+)')
  return ("Measured on %d cores of %s, with %s and Linux %s."):format(count, model, system, kernel)
end

---@param figures Figure[]
---@return string
local function as_table(figures)
  local rows = { "| what | figure | target | met | unit |", "| --- | --- | --- | --- | --- |" }
  for _, figure in ipairs(figures) do
    local met = figure.met and "yes" or "**no**"
    local row = "| %s | %.2f | %.2f | %s | %s |"
    rows[#rows + 1] = row:format(figure.name, figure.value, figure.target, met, figure.detail)
  end
  return table.concat(rows, "\n")
end

---One bar for each figure that is a ratio, with a tick at its target.
---@param figures Figure[]
---@return string
local function as_chart(figures)
  local shapes, y = {}, ROW_HEIGHT
  local function draw(shape, ...)
    shapes[#shapes + 1] = shape:format(...)
  end
  local function x_of(ratio)
    return LABEL_WIDTH + math.floor(math.min(ratio, LONGEST) * UNIT_WIDTH)
  end
  for _, figure in ipairs(figures) do
    if figure.detail:find("^times ") then
      local name = figure.name:gsub("&", "&amp;"):gsub("<", "&lt;")
      local width, colour = x_of(figure.value) - LABEL_WIDTH, figure.met and "#2b7bba" or "#d9730d"
      draw('<text x="%d" y="%d" text-anchor="end">%s</text>', LABEL_WIDTH - 8, y + 12, name)
      draw('<rect x="%d" y="%d" width="%d" height="14" fill="%s"/>', LABEL_WIDTH, y, width, colour)
      draw('<rect x="%d" y="%d" width="2" height="18"/>', x_of(figure.target) - 1, y - 2)
      draw('<text x="%d" y="%d">%.2f</text>', x_of(LONGEST) + 8, y + 12, figure.value)
      y = y + ROW_HEIGHT
    end
  end
  draw('<path d="M%d 16V%d" stroke="#888" stroke-dasharray="3"/>', x_of(1), y)
  draw('<text x="%d" y="12" text-anchor="middle">the peer</text>', x_of(1))
  local legend = "Shorter is better. A tick is the target, and an orange bar misses it."
  draw('<text x="%d" y="%d">%s</text>', LABEL_WIDTH, y + 16, legend)
  local frame = '<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-size="12"'
    .. ' font-family="sans-serif">\n<rect width="100%%" height="100%%" fill="#fff"/>\n%s\n</svg>\n'
  return frame:format(x_of(LONGEST) + 50, y + 26, table.concat(shapes, "\n"))
end

local figures, path = read_figures(), arg[1] .. "/performance.md"
local page = read(path)
local before = page:sub(1, select(2, assert(page:find(FIRST, 1, true))))
local after = page:sub((assert(page:find(LAST, 1, true))))
local chart = "![Each figure as a share of its peer's](performance.svg)"
write(path, table.concat({ before, hardware(), chart, as_table(figures), after }, "\n\n"))
write(arg[1] .. "/performance.svg", as_chart(figures))
