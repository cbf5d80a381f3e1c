-- Where a sandbox's parts lie on its stage, and how a run joins a machine.

local M = {}

---A tmpfs on which the root is put together. Its place is one that every host has, and that no
---sandbox takes from the host.
M.STAGE = "/dev/pts"
M.ROOT = M.STAGE .. "/root"
M.EMPTY_FOLDER, M.EMPTY_FILE = M.STAGE .. "/empty", M.STAGE .. "/nothing"
M.HOSTS, M.RESOLV_CONF = M.STAGE .. "/hosts", M.STAGE .. "/resolv.conf"
---Where a grant is put together, and where the broker notes the sandbox's sockets.
M.GRAFT, M.SOCKETS = M.STAGE .. "/graft", M.STAGE .. "/sockets"

---The sticky bit tells the broker that a folder, or an empty file, stands in for something hidden.
M.PLACEHOLDER_MODE = "1755"

---In a machine's folder.
M.KEEPER_SOCKET = "keeper.sock"

---Its name while a restart keeps new runs out.
M.SOCKET_ASIDE = M.KEEPER_SOCKET .. ".old"

---@class pcsh.Site
---@field name string the sandbox's host name
---@field own string the folder of the sandbox's own files
---@field image? pcsh.Image absent on `host`
---@field has_home_files? boolean whether its image has some beneath the layers
---@field upper? string the folder of an image's changes
---@field scratch? pcsh.Scratch holds an ephemeral run's changes to its image
---@field scratch_step? pcsh.Step has that removed even if pcsh is killed
---@field lasting boolean whether it is a machine
---@field laid table<string, true> the layers that are ready for this run

---What every ephemeral run's site has.
---@return pcsh.Site
function M.ephemeral_site()
  return { name = "sandbox", own = M.STAGE, lasting = false, laid = {} }
end

---What every machine's site has.
---@param machine pcsh.Machine
---@return pcsh.Site
function M.machine_site(machine)
  local name, folder = assert(machine.record).name, machine.folder
  return { name = name, own = folder, upper = folder, lasting = true, laid = {} }
end

---On `host`, the sandbox's own /tmp and /var/tmp have the same files.
---@param site pcsh.Site
---@param target string in one of them
---@return string? path in the other
function M.other_spelling(site, target)
  local other = target:find("^/tmp/") and "/var" .. target or target:match("^/var(/tmp/.*)")
  return not site.image and other or nil
end

---A machine's keeper may be an older pcsh. Raise this, here and in src/exec/basic_steps.c, when
---the words of a step or a question change their meaning, or a keeper gains a guard.
M.REVISION = 15

---What a run in a machine does first, while Lua plans the rest.
---@type pcsh.Step[]
M.JOIN = { { "revision", M.REVISION }, { "unshare", "mount" }, { "root", M.ROOT } }

return M
