local json = require("pcsh.json")
local manifests = require("pcsh.image.manifest")
local mutate = require("fuzz.mutate")
local property = require("support.property")
local skopeo = require("pcsh.image.skopeo")

local check = mutate.check

local PULL = { folder = "pull", reference = { name = "app" } }
local INDEX, BLOBS = "pull/" .. skopeo.LAYOUT .. "/index.json", "pull/" .. skopeo.BLOBS .. "/"
local MANIFEST, CONFIG = ("1a"):rep(32), ("2b"):rep(32)
local ODD = { 0, 1.5, true, false, "", json.null, {}, { "A=1" }, { digest = 7 }, "sha256:../x" }

local function descriptor(hex, kind)
  return { digest = "sha256:" .. hex, mediaType = kind }
end

-- The index, the manifest and the config.
local DOCUMENTS = {
  { manifests = { descriptor(MANIFEST) } },
  {
    config = descriptor(CONFIG, "application/vnd.oci.image.config.v1+json"),
    layers = { descriptor(("3c"):rep(32)), descriptor(("4d"):rep(32)) },
  },
  {
    os = "linux",
    architecture = require("pcsh.image.platform").architecture(),
    config = { Env = { "PATH=/bin", "A==\1" }, WorkingDir = "/srv/../a/./b" },
  },
}

-- Damage to the text seldom leaves JSON, so most of it goes to the values.
local function damaged(value)
  if math.random(25) == 1 then
    return property.pick(ODD)
  elseif type(value) == "string" then
    return math.random(6) == 1 and mutate.one_of({ value }) or value
  end
  local copy = {}
  for _, key in ipairs(value[1] and {} or require("pcsh.lists").sorted_keys(value)) do
    copy[key] = damaged(value[key])
  end
  for index, item in ipairs(value) do
    copy[index] = damaged(item)
  end
  return copy
end

local function check_accepted(read, manifest, config)
  check(read.digest == "sha256:" .. MANIFEST, "it has another's digest")
  check(#read.layers > 0 and #read.layers == #manifest.layers, "a layer was dropped")
  for index, hex in ipairs(read.layers) do
    check(#hex == 64 and not hex:find("[^0-9a-f]"), "a layer's name could be a path")
    check(manifest.layers[index].digest == "sha256:" .. hex, "the layers were changed")
  end
  check(not config.os or config.os == "" or config.os == "linux", "it is for another system")
  for _, variable in ipairs(read.env) do
    check((variable:find("=") or 0) > 1 and not variable:find("%z"), "execve can't take a variable")
  end
  local workdir = read.workdir or "/a"
  check(workdir:find("^/%Z+$") and not (workdir .. "/"):find("/%.?%.?/"), "its folder is not plain")
end

describe("under fuzzing,", function()
  it("an image is refused in a safe line, or has all its layers and plain settings", function()
    local texts, pcsh_files = {}, require("pcsh.files")
    local function layout()
      for index, document in ipairs(DOCUMENTS) do
        local text = json.encode(damaged(document))
        texts[index] = math.random(10) == 1 and mutate.one_of({ text }) or text
      end
      return table.concat(texts, "\n")
    end
    local places = { [INDEX] = 1, [BLOBS .. MANIFEST] = 2, [BLOBS .. CONFIG] = 3 }
    stub(pcsh_files, "read", function(path)
      local is_blob = path:sub(1, #BLOBS) == BLOBS and path:find("^%x+$", #BLOBS + 1)
      check(path == INDEX or is_blob, "it reads outside the layout")
      return texts[places[path]]
    end)
    mutate.fuzz("an image's manifest and config", layout, function()
      local read, refusal = manifests.read(PULL)
      pcsh_files.read:clear()
      if read then
        check_accepted(read, json.decode(texts[2]), json.decode(texts[3]))
      else
        mutate.expect_refusal(refusal)
        check(not refusal.message:find(": 0x%x"), "the message shows an address in pcsh")
      end
      return read
    end)
  end)

  it("a layout's index is left to skopeo, or narrowed to one of its own entries", function()
    local layout_index, entries, text = require("pcsh.image.layout_index"), {}, nil
    for index, architecture in ipairs({ "s390x", DOCUMENTS[3].architecture }) do
      entries[index] = descriptor(index == 1 and CONFIG or MANIFEST, "application/vnd.docker.x")
      entries[index].platform = { os = "linux", architecture = architecture }
      entries[index].annotations = { ["org.opencontainers.image.ref.name"] = "latest" }
    end
    local function index_text()
      text = json.encode(damaged({ manifests = entries }))
      text = text:gsub("1%.5", property.pick({ "1.5", "1e999" }))
      text = math.random(10) == 1 and mutate.one_of({ text }) or text
      return text
    end
    local pcsh_files = require("pcsh.files")
    stub(pcsh_files, "read_plain", function()
      return text
    end)
    mutate.fuzz("a layout's index", index_text, function()
      local narrowed = layout_index.narrowed("layout", math.random(2) == 1 and "latest" or nil)
      mutate.expect_line(layout_index.describe_tags("layout"))
      pcsh_files.read_plain:clear()
      local only = narrowed and json.decode(narrowed).manifests
      local is_listed = not only
      for _, entry in ipairs(only and json.decode(text).manifests or {}) do
        is_listed = is_listed or mutate.same(json.fields(entry).digest, only[1].digest)
      end
      check(is_listed and not (only and only[2]), "it names another image, or several")
      return narrowed
    end)
  end)
end)
