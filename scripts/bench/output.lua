-- A command's output, against the same command with no sandbox.

local WRITE_512_MIB = { "dd", "if=/dev/zero", "bs=64K", "count=8K", "status=none" }

-- The target is native speed; the margin is for start-up and noise.
local AT_MOST = 1.1

---@param bench Bench
return function(bench)
  for _, sink in ipairs({ { "pipe", "pipe" }, { "file", "../output" } }) do
    bench:compare({
      name = "512 MiB to a " .. sink[1],
      command = { bench.pcsh, "run", "dev", "--", table.unpack(WRITE_512_MIB) },
      peer = WRITE_512_MIB,
      peer_name = "native",
      at_most = AT_MOST,
      rounds = 20,
      runs = 1,
      flags = { "--output", sink[2], "--prepare", "rm -f ../output" },
    })
  end
end
