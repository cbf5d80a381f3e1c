-- Work in the project, inside against outside; and start-up in a project of many files.
local system = require("lib.system")

local SMALL_FILES, C_FILES, MANY_FILES, PER_FOLDER = 10000, 20, 300000, 100

local C_SOURCE = [[
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int work_%d(const char *text) {
    char *copy = strdup(text);
    int count = 0;
    for (char *word = strtok(copy, " "); word; word = strtok(NULL, " "))
        count += printf("%%s\n", word);
    free(copy);
    return count;
}
]]

local MAKEFILE = "libwork.so: $(patsubst %.c,%.o,$(wildcard *.c))\n\tgcc -shared -o $@ $^\n"

-- The quick ones are repeated, since start-up is measured by itself.
local WORK = {
  { "C build", "make -sB -j2 -C c CC=gcc 'CFLAGS=-O2 -fPIC'" },
  { "C build, one job", "make -sB -C c CC=gcc 'CFLAGS=-O2 -fPIC'" },
  { "git status", "for n in $(seq 10); do git status; done" },
  { "grep -r", "for n in $(seq 3); do grep -rc needle tree; done" },
}

---@param folder string
---@param count integer
---@param text string
local function fill(folder, count, text)
  for index = 0, count - 1 do
    system.write(("%s/%d/%d.txt"):format(folder, index // PER_FOLDER, index), text)
  end
end

---@param bench Bench
---@param comparison table with the command as `peer`
---@param flag? string for `pcsh run`
local function compare_inside(bench, comparison, flag)
  local command = { bench.pcsh, "run", "dev", flag }
  command[#command + 1] = "--"
  comparison.command = table.move(comparison.peer, 1, #comparison.peer, #command + 1, command)
  comparison.peer_name = "native"
  bench:compare(comparison)
end

---@param bench Bench
local function unpacking(bench)
  bench:run({ "tar", "-cf", "small.tar", "tree" })
  -- A new folder each time, so that no removal is still going on.
  local unpack = 'tar -xf small.tar -C "$(mktemp -d unpacked.XXXXXX)"'
  compare_inside(bench, {
    name = "unpack 10,000 files",
    peer = { "sh", "-c", unpack },
    at_most = 2.5,
    rounds = 3,
    runs = 2,
  })
end

---@param bench Bench
local function everyday_work(bench)
  for index = 1, C_FILES do
    system.write(("%s/c/%d.c"):format(bench.project, index), C_SOURCE:format(index))
  end
  system.write(bench.project .. "/c/Makefile", MAKEFILE)
  bench:run({ "git", "add", "." })
  bench:run({ "git", "-c", "gc.auto=0", "commit", "--quiet", "--message", "Fill" })
  for _, work in ipairs(WORK) do
    for _, mode in ipairs({ { "", 1.25 }, { ", --no-ask", 1.1, "--no-ask" } }) do
      local name, argv = work[1] .. mode[1], { "sh", "-ec", work[2] }
      local comparison = { name = name, peer = argv, at_most = mode[2], rounds = 8, runs = 2 }
      compare_inside(bench, comparison, mode[3])
    end
  end
end

---@param bench Bench
local function start_up(bench)
  local patterns = {}
  for index = 1, 15 do
    patterns[index] = ('"**/private%d/**/*.db"'):format(index)
  end
  local rules = 'require("pcsh").policy({ filesystem = { deny_write = { %s } } })'
  system.write(bench.home .. "/.config/pcsh/init.lua", rules:format(table.concat(patterns, ", ")))
  local function write_in(name, count)
    local folder = bench.home .. "/code/" .. name
    system.mkdir(folder)
    fill(folder, count, "")
    return { "env", "-C", folder, bench.pcsh, "run", "--image", "host", "--", "touch", "file" }
  end
  bench:compare({
    name = "start among 300,000 files",
    command = write_in("large", MANY_FILES),
    peer = write_in("empty", 0),
    peer_name = "an empty project",
    at_most = 1.1,
  })
end

---@param bench Bench
return function(bench)
  fill(bench.project .. "/tree", SMALL_FILES, ("A needle in a line of text.\n"):rep(40))
  everyday_work(bench)
  unpacking(bench)
  start_up(bench)
end
