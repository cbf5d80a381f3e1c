-- The fake's images. There is no registry: the last part of a name says what the image is.
local files = require("support.files")
local state = require("support.apple.state")
local uv = require("luv")

local images = {}

-- `programs` is BusyBox's, the host's, or one file in /app.
local KINDS = {
  alpine = { programs = "busybox", shell = "/bin/sh", has_init = true },
  debian = { programs = "host", shell = "/bin/bash", has_init = true },
  ubuntu = { programs = "host", shell = "/bin/bash" },
  app = { programs = "busybox", entrypoint = { "/bin/echo", "entrypoint" }, workdir = "/bin" },
  distroless = { programs = "app" },
}

local function qualified(reference)
  if not reference:find("^[%w._:/@-]+$") then
    state.fail('invalidArgument: "invalid format for image reference"')
  end
  local name = reference:find("[:@][^/]*$") and reference or reference .. ":latest"
  return (name:find("^[^/]*[.:][^/]*/") and "" or "docker.io/library/") .. name
end

local function record_of(reference)
  return "images/" .. qualified(reference):gsub("/", "+")
end

function images.kind(reference)
  return KINDS[reference:match("([^/:@]*)[^/]*$")]
end

local function pull(reference, options)
  -- The real one prints a line each second, whether or not anything has arrived.
  for tick = 1, state.settings.pull_ticks or 1 do
    local done = state.settings.pull_stalls and 1 or tick
    local line = "[1/2] Fetching image (%d/900 MB, %d KB/s) [%ds]"
    state.progress(options, line:format(done, 900 - tick, tick))
    uv.sleep(state.settings.pull_ticks and 100 or 0)
  end
  if not images.kind(reference) then
    state.fail("HTTP request for %s failed with response: 404 Not Found", qualified(reference))
  end
  local digest = ("%064x"):format(#qualified(reference))
  state.write(record_of(reference), {
    id = digest,
    configuration = { name = qualified(reference), descriptor = { digest = "sha256:" .. digest } },
    variants = { { platform = { os = "linux", architecture = "arm64" }, size = 4100000 } },
  })
end

function images.fetch(reference, options)
  if not state.read(record_of(reference)) then
    pull(reference, options)
  end
  return images.kind(reference)
end

local function busybox_folder()
  local folder = state.folder .. "/busybox"
  if not files.exists(folder) then
    local draft = files.mkdir(folder .. uv.os_getpid())
    local list <close> = assert(io.popen("/bin/busybox --list"))
    for name in list:lines() do
      uv.fs_symlink("/.service/busybox", draft .. "/" .. name)
    end
    uv.fs_rename(draft, folder)
  end
  return folder
end

-- bubblewrap's arguments that put the image's programs in place.
function images.mounts(kind)
  if kind.programs == "busybox" then
    return { "--ro-bind", busybox_folder(), "/bin" }
  elseif kind.programs == "app" then
    return { "--ro-bind", "/bin/busybox", "/app/busybox" }
  end
  local words = {}
  for _, folder in ipairs({ "/usr", "/bin", "/lib", "/lib64", "/etc/alternatives" }) do
    table.move({ "--ro-bind-try", folder, folder }, 1, 3, #words + 1, words)
  end
  return words
end

images.commands = {
  ["image pull"] = function(options, words)
    pull(words[1], options)
  end,
  ["image list"] = function()
    state.print_list(state.all("images"))
  end,
  ["image inspect"] = function(_, words)
    local row = state.read(record_of(words[1]))
    state.print_list({ row or state.fail("image not found: %s", words[1]) })
  end,
  ["image delete"] = function(_, words)
    if not state.read(record_of(words[1])) then
      state.fail('failed to delete one or more images: ["%s"]', words[1])
    end
    state.delete(record_of(words[1]))
    print(qualified(words[1]))
    io.stderr:write("Reclaimed 4.1 MB in disk space\n")
  end,
  ["image prune"] = function(options)
    for _, row in ipairs(state.all("images")) do
      if options.all or row.configuration.name:find("@") then
        state.delete(record_of(row.configuration.name))
        print(("untagged %s\ndeleted sha256:%s"):format(row.configuration.name, row.id))
      end
    end
  end,
}

return images
