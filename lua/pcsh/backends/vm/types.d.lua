---@meta
-- What the vm back end's modules give each other.

---What `host.vm()` gives.
---@class pcsh.VmHost
---@field program fun(): string the static program of src/guest
---@field is_up fun(folder: string): boolean whether a hub listens there
---@field cycle_khz fun(): integer? the rate of an x86 CPU's cycle counter

---@class pcsh.Host
---@field vm fun(): pcsh.VmHost

---@class pcsh.Kernel
---@field file string
---@field version string
---@field modules string their folder
---@field config? string the file of its build's options

---@class pcsh.Accelerator
---@field name "kvm"|"tcg"
---@field problem? string why it is not KVM, unless that was asked for
---@field fix? string

---All that a VM needs of this host.
---@class pcsh.VmParts
---@field architecture string as `uname -m` has it
---@field qemu string
---@field kernel pcsh.Kernel
---@field accelerator pcsh.Accelerator

---@class pcsh.VmShape
---@field architecture string
---@field qemu string
---@field accelerator "kvm"|"tcg"
---@field name string
---@field cpus integer
---@field memory integer
---@field ports integer[] those that are published
---@field cycle_khz? integer
