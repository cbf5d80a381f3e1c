-- Your own ~/.config/pcsh/init.lua: a tier, an alias and a command.
--
--   pcsh run --image host --size huge -- make -j16
--   pcsh x uname -a
--   pcsh stop-all --except dev

local pcsh = require("pcsh")

pcsh.tier("huge", { cpus = 16, memory = "16G" })

pcsh.alias("x", { "run", "dev", "--" })

local function running()
  local names = {}
  for _, machine in ipairs(pcsh.list().machines) do
    if machine.status == "running" then
      table.insert(names, machine.id)
    end
  end
  return names
end

pcsh.command("stop-all", {
  help = "Stop every running machine",
  arguments = {},
  flags = { { name = "except", value = "NAME", help = "leave this one", choices = running } },
  run = function(args)
    for _, name in ipairs(running()) do
      if name ~= args.except then
        pcsh.stop({ name = name })
        print("stopped " .. name)
      end
    end
  end,
})
