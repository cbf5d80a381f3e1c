---@meta
-- What an action and a back end give each other.

---All that a back end needs to run one command.
---@class pcsh.Plan
---@field machine? pcsh.Machine absent for an ephemeral run
---@field in_machine? boolean true also when `enforces` is asked before the machine is made
---@field image string
---@field limits pcsh.Limits
---@field command? string[] absent to try the set-up alone
---@field shell? boolean
---@field workdir? string as asked for, made absolute
---@field project? pcsh.Project
---@field env table<string, string> what was asked for, beyond the policy's allow-list
---@field withheld? table<string, true?> variables to leave out, although the allow-list has them
---@field for_setup? boolean whether the command is a step of a definition's setup
---@field policy pcsh.Policy
---@field timeout_ms integer
---@field no_ask? boolean whether to refuse what would be asked
---@field unbrokered? boolean set by `native` once it has fallen back on its weaker mode
---For `native`: gives the steps to run in place of those that would launch the command.
---@field amend? fun(steps: pcsh.Step[], worker: pcsh.Worker, sandbox: pcsh.Sandbox): pcsh.Step[]

---@class pcsh.Feature
---@field name string
---@field enforced boolean
---@field detail string how, or why not
---@field fix? string

---@class pcsh.BackendStatus
---@field available boolean
---@field problem? string the cause and the fix, if it is not available
---@field features pcsh.Feature[]
---@field irrelevant? boolean whether it is meant for other hosts, so that `status` leaves it out

---@class pcsh.MachineState
---@field status string
---@field pid? integer
---@field cpus? integer what it has, also if no size was asked for
---@field memory? integer
---@field ip_address? string
---@field disk_size? integer
---@field home_mount? string what it has, if that has changed since it was made

---A rule whose effect is up to the back end.
---@alias pcsh.RuleName
---| "allow_read" | "allow_write" | "deny_read" | "deny_write" | "ask_write"
---| "allow_sockets" | "allow_all_sockets" | "ssh_agent"
---| "allowed_domains" | "denied_domains" | "hosts" | "publish" | "require_limits"
---| "parent_proxy"

---A rule that a user wrote, as `policy.written` lists it.
---@class pcsh.WrittenRule
---@field rule string
---@field value any
---@field source string
---@field is_grant? boolean
---@field is_pis? boolean whether it is from a sandbox.json
---@field is_request? boolean whether it is from the run's own request

---Whether one rule holds in one run. False may come with a reason.
---@alias pcsh.Holds fun(value: any, plan: pcsh.Plan): boolean, string?

---@alias pcsh.Enforces table<pcsh.RuleName, true|pcsh.Holds> `true` if it always holds

---@alias pcsh.Save fun(): pcsh.Machine?, pcsh.Failure?

---It may add to the record before it saves.
---@alias pcsh.Create
---| fun(record: pcsh.Record, save: pcsh.Save, context: pcsh.Context): pcsh.Machine?, pcsh.Failure?

---@class pcsh.Backend
---@field enforces? "all"|pcsh.Enforces a rule that is left out is not enforced
---@field images? pcsh.Images
---@field keeps_first_rules? boolean whether a machine has the rules of the run that started it
---@field creates_first? boolean whether `create` makes something before the name is taken
---@field usual_home_mount? string what a machine has that asks for none
---Deletes what is kept outside the machine's folder. It follows `stop`, under the same lock.
---@field remove? fun(machine: pcsh.Machine): true?, pcsh.Failure?
---@field status fun(): pcsh.BackendStatus
---@field create pcsh.Create
---@field start fun(machine: pcsh.Machine, context: pcsh.Context): true?, pcsh.Failure?
---@field state fun(machine: pcsh.Machine): pcsh.MachineState
---@field run fun(plan: pcsh.Plan, context: pcsh.Context): pcsh.RunResult?, pcsh.Failure?
---Called with the machine locked.
---@field stop fun(machine: pcsh.Machine, context?: pcsh.Context): true?, pcsh.Failure?
