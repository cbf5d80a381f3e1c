local World = require("support.world")
local expect = require("support.expect")
local files = require("support.files")
local scale = require("stress.scale")
local uv = require("luv")

-- stylua: ignore
local FLAGS = {
  "clang", "-std=c11", "-D_GNU_SOURCE", "-iquote", "src", "-g", "-O1",
  "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all",
}

local function words(...)
  return table.concat({ ... }, "\0") .. "\0"
end

local FUZZERS = {
  steps = {
    build = { "src/exec/worker.c", "src/exec/channel.c", "src/exec/fd.c", "-Wl,--wrap=calloc" },
    seeds = {
      "s" .. words(1, "a", 3, "b", "x", "", 2, "?c", "y", 1, "c"),
      "m" .. ("=I4i4i4s4"):pack(1, 0, 0, words(2, "a", "x")):rep(2),
    },
  },
  rules = {
    build = { "src/match/rules.c" },
    seeds = {
      "/p/a/k.pem\ndeny\n/p/**!node_modules!lib/*.pem\n!/p/**/k.p?m\nask\n/p/a/",
      "/a!b/k\ndeny\n/**!a!b/k",
      "/p/lib/[x]\ndeny\n/p/**!lib/*\n/p/[k-m]ib/\\[x]",
    },
  },
}

describe("libFuzzer, with ASan and UBSan, finds no fault in", function()
  local world = World.per_spec()

  for name, fuzzer in pairs(FUZZERS) do
    it("the " .. name, function()
      local program, source = world.root .. "/fuzzer", "spec/fuzz/" .. name .. "_fuzzer.c"
      local build = World.join(FLAGS, { "-o", program, source }, fuzzer.build)
      expect.success(world:host(build, { cwd = uv.cwd(), deadline = 300 }))
      for index, seed in ipairs(fuzzer.seeds) do
        files.write(world.project .. "/corpus/" .. index, seed)
      end
      local runs = scale.pick(20000, 300000)
      local argv = { program, "-seed=" .. scale.seed, "-runs=" .. runs, "-max_len=255", "corpus" }
      local said = expect.exit(0, world:host(argv, { deadline = 3600 })).stderr
      expect.mentions(said, ("Done %d runs"):format(runs))
      local edges = said:match("DONE +cov: (%d+)")
      scale.report("%d inputs to the %s, in C, reaching %s edges: 0 faults", runs, name, edges)
    end)
  end
end)
