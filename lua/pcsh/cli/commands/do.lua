local perform = require("pcsh.cli.perform")
local registry = require("pcsh.registry")

---@param message string
---@param ... any
---@return integer status
local function refuse(message, ...)
  return perform.refuse("do", require("pcsh.failure").new("bad_request", message, ...))
end

---@param as_json? boolean
---@return integer status
local function list(as_json)
  local text, rows, recipes = require("pcsh.text"), {}, {}
  for index, name in ipairs(registry.recipes.names) do
    local help = registry.recipes:get(name).help
    rows[index], recipes[index] = { name, text.escape(help or "") }, { name = name, help = help }
  end
  local summary = #rows > 0 and text.columns(rows)
    or require("pcsh.project").lost_folder()
    or "No recipes yet. `pcsh.recipe` in the project's pcsh.lua adds one."
  return perform.report("do", { recipes = recipes }, summary, as_json)
end

---@param file string
---@param real? string the same without links
---@return string[] folders those whose trust may cover it: this project, and all around the file
local function possible_roots(file, real)
  local project, path = require("pcsh.config").project(), require("pcsh.path")
  local roots = { project and project.root }
  local seen = { ["/"] = true }
  for _, folder in pairs({ require("pcsh.host").real_path((path.split(file))), real }) do
    while not seen[folder] do
      seen[folder], roots[#roots + 1] = true, folder ~= roots[1] and folder or nil
      folder = path.split(folder)
    end
  end
  return roots
end

---A folder that is no project any more keeps its record, so one yes to this text is enough.
---@param file string
---@param text string
---@return pcsh.Failure?
local function refuse_if_changed(file, text)
  local real_path, refusal = require("pcsh.host").real_path, nil
  local real = real_path(file)
  for _, root in ipairs(possible_roots(file, real)) do
    for _, trusted in ipairs(require("pcsh.config.trust").stored(root) or {}) do
      local is_it = trusted.named and real_path(trusted.path) == real
      if is_it and trusted.text == text then
        return nil
      elseif is_it then
        refusal = refusal or require("pcsh.config.accept").changed_script(root, trusted.path)
      end
    end
  end
  return refusal
end

---Naming a file is the user's yes to that file, as it is for any interpreter.
---@param name string
---@param words string[]
---@return integer status
local function run_file(name, words)
  local source = require("pcsh.config.source")
  local file = require("pcsh.path").absolute(name, require("luv").cwd() or "/")
  local text, problem = source.read(name)
  if not text then
    return refuse("%q %s", name, problem or "does not exist")
  end
  local refusal = refuse_if_changed(file, text)
  if refusal then
    return perform.refuse("do", refusal)
  end
  local env = require("pcsh.config.environment").project()
  local chunk
  env.arg = table.move(words, 1, #words, 1, { [0] = name })
  chunk, problem = source.compile(file, text, env)
  return require("pcsh.api.session").run(function()
    if not chunk then
      error(problem, 0)
    end
    local result, message, number = chunk(table.unpack(words))
    if type(result) == "table" and result.run then
      local recipe = require("pcsh.config.declarations").admit("recipe", "script", result)
      return perform.command("do " .. name, recipe, words)
    end
    return result, message, number
  end)
end

---@type pcsh.Command
return {
  help = "Run a recipe or a Lua file, or list the recipes",
  details = "`pcsh do RECIPE --help` explains one recipe.\n"
    .. "Exit status: 0 if it returns nothing or true; 1 for false or an error; else its number.",
  arguments = {
    {
      name = "recipe",
      optional = true,
      help = "a recipe's name, or a file that has a / or ends in .lua",
      choices = registry.recipes.names,
    },
    { name = "arg", optional = true, repeatable = true, help = "passed on, flags too" },
  },
  flags = { { name = "json", help = "list the recipes as JSON" } },
  passes_on = true,
  run = function(args)
    local name = args.recipe
    if not name then
      return list(args.json)
    elseif args.json then
      perform.context().note("--json is ignored here; a recipe gets its flags after its name")
    end
    if registry.recipes:get(name) then
      return perform.command("do " .. name, registry.recipes:get(name), args.arg)
    elseif name:find("/", 1, true) or name:find("%.lua$") then
      return run_file(name, args.arg)
    end
    local hint = require("pcsh.project").lost_folder()
      or require("pcsh.suggest").hint(name, registry.recipes.names, "`pcsh do` lists them")
    return refuse("there is no recipe %q; %s", name, hint)
  end,
}
