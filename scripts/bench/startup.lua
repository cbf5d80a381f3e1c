-- How long a command takes to start and end, against bubblewrap.

---@param bench Bench
return function(bench)
  bench:compare({
    name = "ephemeral run",
    command = { bench.pcsh, "run", "--image", "host", "--", "true" },
    peer = bench.BUBBLEWRAP,
    peer_name = "bubblewrap",
    at_most = 0.9,
  })
  -- The warm-up run starts the machine.
  bench:compare({
    name = "run in a running machine",
    command = { bench.pcsh, "run", "dev", "--", "true" },
    peer = bench.BUBBLEWRAP,
    peer_name = "bubblewrap",
    at_most = 0.7,
  })
end
