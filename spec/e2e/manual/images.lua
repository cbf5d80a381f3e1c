local expect = require("support.expect")
local hub = require("support.hub")
local images = require("support.images")

return {
  ["useradd ada #debian"] = function(reader, block)
    hub.serve(reader.world, { "alpine:latest" }, { ["debian:12"] = { images.debian_layer() } })
    reader:follow(block, { ["alpine-release"] = "3.0.0\n", ["id ada"] = "(ada)" })
  end,

  ["allowed_registries"] = function(reader, block)
    local function ask_for(image)
      -- Without skopeo, since a real registry may be on that port.
      local options = { env = { PCSH_SKOPEO = "/missing" } }
      return (reader.world:tool({ action = "run", image = image, command = { "true" } }, options))
    end
    expect.tool_error("needs_approval", ask_for("localhost:5000/app"))
    reader:configure(block)
    expect.tool_error("missing_tool", ask_for("localhost:5000/app"))
    expect.tool_error("needs_approval", ask_for("localhost:6000/app"))
  end,
}
