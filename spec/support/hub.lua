-- Docker Hub for a support.reader: a registry on its computer's loopback, which registries.conf
-- puts behind the short names.
--
-- The images are BusyBox, with scripts for the programs that the manual calls. Each needs of a
-- sandbox what the real one does: its host on the network, and a system folder to write.
local Registry = require("support.registry")
local World = require("support.world")
local files = require("support.files")
local images = require("support.images")
local poll = require("support.poll")

local hub = {}

local CONF = '[[registry]]\nprefix = "docker.io"\nlocation = "%s"\ninsecure = true\n'

local function program(name, script)
  return { "bin/" .. name, "#!/bin/sh -e\n" .. script, mode = "755" }
end

local NPM = [[
case $* in
  test) echo "tested in the image" ;;
  "install -g pnpm") wget -q -O /dev/null http://registry.npmjs.org/pnpm; cp /opt/pnpm /bin ;;
  *) exit 1 ;;
esac]]

local PNPM = [[
#!/bin/sh -e
case $* in
  test) echo "tested with CI=$CI NPM_TOKEN=$NPM_TOKEN" ;;
  dev) echo served >/opt/index.html; exec httpd -f -p 3000 -h /opt ;;
  *) exit 1 ;;
esac]]

local APT_GET = [[
wget -q -O /dev/null http://deb.debian.org/debian
case $* in
  update) touch /lists ;;
  "install -y "*) test -e /lists; cp /opt/package "/bin/$3" ;;
  *) exit 1 ;;
esac]]

local STAND_INS = {
  ["alpine:latest"] = { { "etc/alpine-release", "3.0.0\n" } },
  ["debian:12"] = {
    program("apt-get", APT_GET),
    { "opt/package", "#!/bin/sh\necho installed", mode = "755" },
  },
  ["node:22"] = { program("npm", NPM), { "opt/pnpm", PNPM, mode = "755" } },
}

-- Serves the images of these names. `real` maps more names to the layers of each.
function hub.serve(world, names, real)
  local folder, stacks = world.root .. "/hub", World.merge(real or {})
  for _, name in ipairs(names) do
    stacks[name] = { images.busybox_layer(), STAND_INS[name] }
  end
  local filler <close> = Registry.start(folder)
  for name, layers in pairs(stacks) do
    local image = images.build(folder .. "/layout", layers)
    filler:push(image, "library/" .. name, "--preserve-digests")
  end
  -- The world has a loopback of its own, so a second server offers the same storage there.
  local server = world:spawn({ "docker-registry", "serve", folder .. "/config.yml" })
  local address = poll.until_true("the registry to listen", function()
    return server:stderr():match("listening on ([%d.:]+)")
  end)
  files.write(world.home .. "/.config/containers/registries.conf", CONF:format(address))
end

return hub
