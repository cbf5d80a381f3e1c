---@meta
-- What an action and a back end give each other.

---All that a back end needs to run one command.
---@class pcsh.Plan
---@field machine? pcsh.Machine absent for an ephemeral run
---@field image string
---@field limits pcsh.Limits
---@field command? string[] absent to try the set-up alone
---@field shell? boolean
---@field workdir? string as asked for, made absolute
---@field project? pcsh.Project
---@field env table<string, string> what was asked for, beyond the policy's allow-list
---@field policy pcsh.Policy
---@field timeout_ms integer

---@class pcsh.Feature
---@field name string
---@field enforced boolean
---@field detail string how, or why not
---@field fix? string

---@class pcsh.BackendStatus
---@field available boolean
---@field problem? string the cause and the fix, if it is not available
---@field features pcsh.Feature[]

---@class pcsh.Backend
---@field status fun(): pcsh.BackendStatus
---@field create fun(record: pcsh.Record, save: (fun(): pcsh.Machine?, pcsh.Failure?), context: pcsh.Context): pcsh.Machine?, pcsh.Failure? may add to the record before it saves
---@field start fun(machine: pcsh.Machine, context: pcsh.Context): true?, pcsh.Failure?
---@field state fun(machine: pcsh.Machine): { status: string, pid?: integer }
---@field run fun(plan: pcsh.Plan, context: pcsh.Context): pcsh.RunResult?, pcsh.Failure?
---@field stop fun(machine: pcsh.Machine): true?, pcsh.Failure? called with the machine locked
