---@meta pcsh
-- The types of `require("pcsh")`, for LuaLS. Add this folder to `workspace.library`.
-- luacheck: no unused args

---@alias pcsh.Size string|integer such as "512M" or "2G"; a number is bytes
---@alias pcsh.Duration string|number such as "500ms" or "5m"; a number is seconds; 0 is no limit
---@alias pcsh.HomeMount "ro"|"rw"|"none"
---@alias pcsh.Env table<string, string|boolean> true is the host's value, and false is none

---It adds to the layers before it, unless it holds `replace = true`.
---@class pcsh.Strings
---@field [integer] string
---@field replace? boolean

---@class pcsh.Filesystem
---@field allow_read? pcsh.Strings paths that are shown, read-only
---@field allow_write? pcsh.Strings paths that are shared, writable
---@field deny_read? pcsh.Strings paths that are hidden
---@field deny_write? pcsh.Strings patterns, as in .gitignore, that can never be written
---@field ask_write? pcsh.Strings patterns that are written only after a yes
---@field quiet? pcsh.Strings paths that are refused with no question
---@field allow_sockets? pcsh.Strings the host's Unix sockets that can be reached
---@field allow_all_sockets? boolean
---@field ssh_agent? boolean the agent and known_hosts, never the keys

---@class pcsh.Network
---@field allowed_domains? pcsh.Strings such as "*.example.com" or "localhost:5432"
---@field denied_domains? pcsh.Strings beats `allowed_domains`
---@field hosts? table<string, string> addresses for names, as in /etc/hosts
---@field publish? { [integer]: integer|string, replace?: boolean } ports, or "HOSTPORT:PORT"

---@class pcsh.Policy
---@field filesystem? pcsh.Filesystem
---@field network? pcsh.Network
---@field env? pcsh.Strings variables that come from the host; a final * is a wildcard
---@field allowed_registries? pcsh.Strings where an agent may pull from unasked
---@field require_limits? boolean refuse a run whose size can't be enforced
---@field weaker_isolation? boolean run on a host that can't give all of the isolation

---@class pcsh.Tier
---@field cpus? integer
---@field memory? pcsh.Size

---@class pcsh.Sandbox
---@field extends? string another definition
---@field image? string "host" by default; Alpine on macOS
---@field backend? string
---@field size? string a tier
---@field tier? string the same as `size`
---@field cpus? integer
---@field memory? pcsh.Size
---@field home_mount? pcsh.HomeMount
---@field setup? { [integer]: string[], replace?: boolean } run once, and again when it changes
---@field env? pcsh.Env
---@field workdir? string from the project's top
---@field timeout? pcsh.Duration
---@field filesystem? pcsh.Filesystem
---@field network? pcsh.Network
---@field require_limits? boolean
---@field weaker_isolation? boolean

---@class pcsh.Argument
---@field name string
---@field help? string
---@field optional? boolean
---@field repeatable? boolean it takes all the words that are left, as a list
---@field default? string
---@field choices? string[]|fun(): string[] a list is enforced; a function only completes

---@class pcsh.Flag
---@field name string without the dashes; in `args`, with _ for -
---@field alias? string
---@field help? string
---@field value? string what to call its value; without one the flag is a switch
---@field repeatable? boolean its values are gathered in a list
---@field default? string
---@field choices? string[]|fun(): string[] a list is enforced; a function only completes

---The words, and the declared arguments and flags by name.
---@class pcsh.Args
---@field [integer] string
---@field [string] any

---@class pcsh.Command
---@field run fun(args: pcsh.Args): boolean|integer|pcsh.Result|nil, string? a message says why
---@field help? string one line
---@field details? string more, for --help
---@field arguments? pcsh.Argument[] without them, any number of words is taken
---@field flags? pcsh.Flag[]
---@field takes_command? boolean what follows -- is in `args.command`

---@class pcsh.Streams
---@field stdin? string|boolean the input, or true for pcsh's own
---@field stream? boolean|string|fun(chunk: string, stream: "stdout"|"stderr") a string labels lines
---@field interactive? boolean the command gets pcsh's own streams, and nothing is captured
---@field max_output? integer bytes kept of each stream; 1 MB by default

---@class pcsh.Run: pcsh.Streams
---@field command string[]
---@field machine? string the default one, if there is no `image` either
---@field name? string the same as `machine`
---@field image? string for an ephemeral run
---@field backend? string
---@field size? string a tier
---@field tier? string the same as `size`
---@field cpus? integer
---@field memory? pcsh.Size
---@field workdir? string
---@field env? pcsh.Env
---@field timeout? pcsh.Duration
---@field no_ask? boolean refuse what the policy would ask about
---@field shell? boolean start the best shell there is, and `command` as a last resort
---@field filesystem? pcsh.Filesystem
---@field network? pcsh.Network

---@class pcsh.Exec: pcsh.Streams
---@field command string[]
---@field workdir? string
---@field env? pcsh.Env changes to pcsh's own environment
---@field timeout? pcsh.Duration
---@field io? table in a back end, `context.io`

---@class pcsh.Blocked
---@field kind "read"|"write"|"net"|"socket"
---@field target string
---@field rule string
---@field asked? true whether the user was asked about it

---@class pcsh.Result
---@field ok boolean
---@field exit_code integer
---@field timed_out boolean
---@field stdout string
---@field stderr string
---@field truncated boolean
---@field blocked pcsh.Blocked[]
---@field suspects? pcsh.Blocked[] hidden paths that a failed command names
---@field problem? string what pcsh has to say about how the command ended

---@class pcsh.NewMachine
---@field image? string
---@field backend? string
---@field size? string a tier
---@field tier? string the same as `size`
---@field cpus? integer
---@field memory? pcsh.Size
---@field home_mount? pcsh.HomeMount

---@class pcsh.Create: pcsh.NewMachine
---@field image string
---@field name? string made from the image, if absent
---@field set_default? boolean

---@class pcsh.Machine
---@field id string
---@field status "running"|"stopped"|"unready"|"damaged"|"unknown"
---@field is_default boolean
---@field image string
---@field backend string
---@field cpus? integer
---@field memory? integer bytes
---@field project? string the project whose definition it is made from

---@class pcsh.Temporary
---@field name string
---@field run fun(self: pcsh.Temporary, request: pcsh.Run): pcsh.Result
---@field remove fun(self: pcsh.Temporary)

---What a check sees. Of a run's `machine` and `image`, at most one is there, and none of the
---fields for its streams.
---@class pcsh.Request: pcsh.Run, pcsh.Create
---@field action "status"|"list"|"create"|"run"|"stop"|"remove"
---@field image? string
---@field force? boolean

---@class pcsh.Stored
---@field key string
---@field folder string the machine's own, for a back end's files
---@field record table

---@class pcsh.Plan
---@field command string[]
---@field image string
---@field machine? pcsh.Stored absent for an ephemeral run
---@field limits { cpus?: integer, memory?: integer }
---@field project? { root: string, current: string }
---@field workdir? string
---@field env table<string, string> what the policy, the definition and the request ask for
---@field timeout_ms integer 0 for no limit
---@field policy table

---@class pcsh.Context
---@field io table the command's streams, for `pcsh.exec`
---@field note fun(message: string) tells the user something

---Each function fails by raising an error, or by returning nil and a message.
---@class pcsh.Backend
---@field run fun(plan: pcsh.Plan, context: pcsh.Context): table?, string? gives `exit_code`
---@field enforces? "all"|table<string, true|fun(value: any, plan: pcsh.Plan): boolean, string?>
---@field status? fun(): { available: boolean, problem?: string }|nil, string?
---@field create? fun(record: table, context: pcsh.Context): any, string? may add to the record
---@field start? fun(machine: pcsh.Stored, context: pcsh.Context): any, string?
---@field state? fun(machine: pcsh.Stored): { status: string }|nil, string?
---@field stop? fun(machine: pcsh.Stored): any, string?
---@field remove? fun(machine: pcsh.Stored): any, string?
---@field images? table `pull`, `list`, `remove` and `prune`, for `pcsh image`

---@class pcsh
---@field version string
local pcsh = {}

---Describes a machine, which `pcsh run NAME` makes on first use.
---@param name string
---@param definition pcsh.Sandbox
function pcsh.sandbox(name, definition) end

---Adds rules for every sandbox.
---@param rules pcsh.Policy
function pcsh.policy(rules) end

---Names the kernel that the `vm` back end boots.
---@param settings { kernel?: string }
function pcsh.vm(settings) end

---Adds a recipe, for `pcsh do NAME`.
---@param name string
---@param recipe pcsh.Command
function pcsh.recipe(name, recipe) end

---Adds or replaces a command.
---@param name string
---@param command pcsh.Command
function pcsh.command(name, command) end

---Adds or replaces a short form for the start of a command line.
---@param name string
---@param words string[]
function pcsh.alias(name, words) end

---Adds or replaces a tier, for `--size`.
---@param name string
---@param tier pcsh.Tier
function pcsh.tier(name, tier) end

---Adds or replaces a check, which sees every request. A string refuses, and so does an error.
---@param name string
---@param check fun(request: pcsh.Request): string|boolean|nil, string|{ message: string }|nil
function pcsh.check(name, check) end

---Adds or replaces a back end, for `--backend`.
---@param name string
---@param backend pcsh.Backend
function pcsh.backend(name, backend) end

---Runs a command in a sandbox. A command that fails is a result; a refusal is an error.
---@param request pcsh.Run
---@return pcsh.Result
function pcsh.run(request) end

---Runs a program on the host, outside any sandbox.
---@param request pcsh.Exec
---@return pcsh.Result
function pcsh.exec(request) end

---@param request pcsh.Create
---@return { name: string, image: string, backend: string }
function pcsh.create(request) end

---Makes a machine that is removed when its `<close>` variable ends, or else when pcsh does.
---@param request? pcsh.NewMachine
---@return pcsh.Temporary
function pcsh.temporary(request) end

---@param request? { name?: string }
---@return { name: string }
function pcsh.stop(request) end

---@param request { name: string, force?: boolean }
---@return { name: string }
function pcsh.remove(request) end

---@return { machines: pcsh.Machine[] }
function pcsh.list() end

---@return { machines: pcsh.Machine[], backends: table[], version: string }
function pcsh.status() end

---Calls a function for each item, side by side. The first error ends the other calls.
---@generic Item, Result
---@param list Item[]
---@param body fun(item: Item, index: integer): Result
---@param options? { jobs?: number } how many at once; one for each CPU by default
---@return Result[] results in the list's order
function pcsh.map(list, body, options) end

---Waits, while other calls of a `pcsh.map` go on.
---@param duration pcsh.Duration
function pcsh.sleep(duration) end

---@return string? root the project's top folder; none outside a project
function pcsh.project() end

return pcsh
