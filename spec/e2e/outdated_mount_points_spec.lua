local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local images = require("support.images")

describe("a shown path that changes its kind on the host", function()
  local world = World.per_spec()

  -- Each makes the path with `text` in it, and returns the file to read.
  local KINDS = {}

  function KINDS.file(path, text)
    return files.write(path, text)
  end

  function KINDS.folder(path, text)
    return files.write(path .. "/inner/text", text)
  end

  for _, kind in ipairs({ "file", "folder" }) do
    KINDS["link to a " .. kind] = function(path, text)
      local target = world.home .. "/dotfiles/" .. text
      files.link(path, target)
      return path .. KINDS[kind](target, text):sub(#target + 1)
    end
  end

  -- stylua: ignore
  local ORDER = {
    "folder", "link to a folder", "folder", "file", "link to a file", "file",
    "link to a folder", "file", "folder", "link to a file", "folder",
  }

  local function reads_each_kind(path, on, flags_for)
    for number, kind in ipairs(ORDER) do
      expect.success(world:host({ "rm", "-rf", path }))
      local text = number .. "-" .. kind
      local file = KINDS[kind](path, text)
      local flags = flags_for and flags_for(file)
      expect.output(text, world:run({ "cat", file }, { on = on, flags = flags }))
    end
  end

  local function pulled()
    local image = images.busybox(world.root .. "/image")
    files.mkdir(world.home .. "/.config")
    expect.success(world:pcsh({ "image", "pull", image.reference }))
    return image
  end

  local function only_the_file(file)
    return { "--allow-read", file }
  end

  it("is still shown in a machine on host #root", function()
    reads_each_kind(world.home .. "/.gitignore", "dev")
    reads_each_kind(world.home .. "/notes", "dev", only_the_file)
    reads_each_kind(world.root .. "/beside-home", "dev", only_the_file)
  end)

  it("is still shown in an image's machine", function()
    expect.success(world:pcsh({ "create", pulled().reference, "box" }))
    reads_each_kind(world.home .. "/.gitignore", "box")
    reads_each_kind(world.home .. "/notes", "box", only_the_file)
  end)

  it("is still shown in the ephemeral runs of an image that was pulled before", function()
    reads_each_kind(world.home .. "/.config", pulled().target)
  end)

  it("costs a machine nothing that it wrote at that path", function()
    local kept = world.home .. "/notes/inner/kept"
    local file = KINDS.folder(world.home .. "/notes", "first")
    expect.success(world:run({ "true" }, { on = "dev", flags = only_the_file(file) }))
    expect.success(world:host({ "rm", "-r", world.home .. "/notes" }))
    expect.success(world:sh('echo kept >"$1"', { on = "dev", args = { kept } }))
    file = KINDS["link to a folder"](world.home .. "/notes", "second")
    expect.output("kept\n", world:run({ "cat", kept }, { on = "dev", flags = only_the_file(file) }))
  end)
end)
