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

-- The numbers are those of src/vm/frame.h.
local READY, CLOSE, DATA, TAKEN, STOPPED, EXITED, FAILED = 1, 3, 4, 5, 11, 12, 13

local function frame(run, kind, value, payload)
  return ("=I4I4i4s4"):pack(run, kind, value, payload or "")
end

-- The header alone, for the fuzzer to fill up.
local function long_frame(kind, size)
  return "\8" .. ("=I4I4i4I4"):pack(1, kind, 1, size)
end

local FUZZERS = {
  frames = {
    -- stylua: ignore
    build = {
      "src/guest/hub.c", "src/vm/frame.c", "src/vm/request.c", "src/exec/fd.c",
      "src/linux/descriptors.c",
    },
    seeds = {
      "\0" .. frame(0, READY, 0) .. frame(1, DATA, 1, "out") .. frame(1, EXITED, 3 << 8),
      "\1" .. frame(2, DATA, 3, "$ ") .. frame(2, TAKEN, 3) .. frame(2, STOPPED, 20),
      "\2" .. frame(1, DATA, 2, "a"):rep(2) .. frame(2, EXITED, 9),
      "\0" .. frame(1, TAKEN, 0) .. frame(1, CLOSE, 0) .. frame(2, FAILED, 2, "exec"),
      "\0" .. frame(1, STOPPED, 20) .. frame(1, EXITED, 19),
      "\0" .. frame(1, DATA, 1, "a") .. frame(1, CLOSE, 0),
      long_frame(FAILED, 32 * 1024 - 16),
      long_frame(DATA, 32 * 1024 - 15),
    },
  },
  steps = {
    build = { "src/exec/worker.c", "src/exec/channel.c", "src/exec/fd.c", "-Wl,--wrap=calloc" },
    seeds = {
      "s" .. words(1, "a", 3, "b", "x", "", 2, "?c", "y", 1, "c"),
      "m" .. ("=I4i4i4s4"):pack(1, 0, 0, words(2, "a", "x")):rep(2),
    },
  },
  rules = {
    build = { "src/match/rules.c", "src/match/folded_name.c" },
    seeds = {
      "/p/a/k.pem\ndeny\n/p/**!node_modules!lib/*.pem\n!/p/**/k.p?m\nask\n/p/a/",
      "/p/CON\u{fb01}\u{200d}G. \ndeny:any_case\n/p/config",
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
