local flags = require("pcsh.cli.flags")
local perform = require("pcsh.cli.perform")

---@type pcsh.Command
return {
  help = "Create a machine, a sandbox whose files last, and start it",
  arguments = {
    {
      name = "image",
      help = "such as alpine:latest, or `host` for this computer's own programs",
      choices = flags.image_names,
    },
    { name = "name", optional = true, help = "made from the image if left out" },
  },
  flags = flags.join(flags.SIZE, {
    {
      name = "home-mount",
      value = "ro|rw|none",
      help = "show your real home, share it writable, or show none of it",
      choices = { "ro", "rw", "none" },
    },
    { name = "set-default", help = "use it whenever no machine is named" },
  }, flags.JSON),
  run = function(args)
    local fields = {
      action = "create",
      image = args.image,
      name = args.name,
      home_mount = args.home_mount,
      set_default = args.set_default,
    }
    return perform.request(flags.with_size(args, fields), args.json)
  end,
}
