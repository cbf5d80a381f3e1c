---@meta pcsh.host
-- What the C host gives to Lua. A failure is nil, a message, and a name such as "ENOENT".

---One operation for a worker: its name, then its arguments. `?` before the name lets it fail.
---@alias pcsh.Step (string|integer)[]

---@alias pcsh.StreamMode "inherit"|"null"|"pipe"

---@class pcsh.Streams
---@field stdin? pcsh.StreamMode
---@field stdout? pcsh.StreamMode
---@field stderr? pcsh.StreamMode
---@field input? string what a piped stdin gets
---@field limit? integer how many bytes of each piped output are kept
---@field on_output? fun(chunk: string, stream: "stdout"|"stderr")
---@field on_question? fun(number: integer, ...: string) a trapped call waits for `answer`
---@field on_done? fun(outcome: pcsh.Outcome)

---With neither `status` nor `signal`, the worker failed or was lost.
---@class pcsh.Outcome
---@field status? integer
---@field signal? integer
---@field timed_out boolean
---@field lingers boolean whether background children live on
---@field stopping boolean whether its machine was being stopped
---@field stdout string
---@field stderr string
---@field stdout_bytes integer
---@field stderr_bytes integer
---@field failed_step? integer
---@field errno? string
---@field reason? string
---@field detail? string

---What becomes of a trapped call: it is tried again, goes as it would have, succeeds, or fails.
---With "made" it is tried again on a file that was made for it.
---@alias pcsh.CallVerdict "again"|"unchanged"|"done"|"made"|"EACCES"|"ENOENT"

---@class pcsh.Job
---@field answer fun(self: pcsh.Job, steps: pcsh.Step[], number: integer, verdict: pcsh.CallVerdict)
---@field hold fun(self: pcsh.Job, held: boolean) stops the timeout's clock, or starts it again
---@field pause fun(self: pcsh.Job, paused: boolean) stops that clock and the reading of output
---@field send fun(self: pcsh.Job, steps: pcsh.Step[])
---@field start fun(self: pcsh.Job, steps: pcsh.Step[], io: pcsh.Streams): true?, string?, string?
---@field pid fun(self: pcsh.Job): integer
---@field signal fun(self: pcsh.Job, signal: integer)
---@field cancel fun(self: pcsh.Job, signal: integer)
---@field close fun(self: pcsh.Job, wait?: boolean)

---@class pcsh.Helper
---@field kill fun(self: pcsh.Helper)
---@field reap fun(self: pcsh.Helper): boolean?, string? whether it succeeded; why it never ran

---@class pcsh.Host
---@field platform "linux"|"macos"|"portable"
---Gives the word that matches, and how much of the path; see src/match/rules.h.
---@field match_rules fun(words: string[], path: string, kind?: pcsh.EntryKind): integer?, string?
---@field within fun(path: string, folder: string): boolean whether it is that, or lies beneath it
---@field within_any fun(path: string, folders: string[]): string? the first that holds the path
---Leaves out each path that starts with ~/ or / and doesn't exist, unless it is a key of `spared`.
---@field without_missing fun(paths: string[], home: string, spared: table): string[]
---@field is_real_path fun(path: string): boolean false also if one quick look can't tell
---@field real_path fun(path: string): string? without links, if it exists
---@field read_link fun(path: string): string?
---Fails with EINVAL for any other kind of file, and with EFBIG past the limit.
---@field read_regular fun(path: string, limit: integer, cut?: true): string?, string?, string?
---Writes in place, in one call, as the kernel's control files need.
---@field write_control fun(path: string, text: string): true?, string?, string?
---@field random_number fun(): integer the kernel's, which no `math.randomseed` repeats
---@field list_folder fun(path: string): string[], boolean in no order; or none, and if it is closed
---@field environment fun(): table<string, string>
---@field defer_signals fun(deferred: boolean) in pairs, with no wait between them
---@field is_terminal fun(fd: integer): boolean
---@field failed_looks { path: string, reason: string, is_lease: boolean }[] see src/bind/looks.h
---@field note_failed_look fun(path: string, errno: integer) for one that Lua made itself
---@field uid integer
---@field gid integer
---Keeps commands from the terminal, and makes it raw. False while another has it.
---@field begin_question fun(keyboard: integer): boolean
---@field end_question fun(keyboard: integer)
---@field drop_typed fun(keyboard: integer)
---@field unread_bytes fun(fd: integer): integer 0 unless it is a pipe
---@field in_foreground fun(terminal: integer): boolean
---Starts a program with `output` as stdout and stderr, on another CPU if `elsewhere`.
---@field start_helper fun(output: integer, elsewhere: boolean, ...: string): pcsh.Helper?, string?
---@field open_pipe fun(): integer?, integer|string the ends to read and to write
---@field user_name fun(): string?
---@field home_of fun(uid: integer): string?
---@field account_lines fun(): string?, string? as in /etc/passwd and /etc/group
---@field ignores_case? fun(folder: string): boolean? on Linux, if the file system says
---@field may_be_on_fuse fun(path: string): boolean on Linux
---@field remove_acls? fun(path: string) on Linux
---@field allowed_cpus fun(): integer[]
---@field open_net fun(): pcsh.NetHost
---@field landlock_version fun(): integer
---@field fork_worker fun(...: string): pcsh.Job?, string?, string? takes the namespaces to make
---@field connect_worker fun(folder: string, socket: string): pcsh.Job?, string?, string?
---@field try_lock fun(path: string, shared?: boolean): integer?, string?, string?
---Kind and owner. Without them, true if that is because a folder on the way is closed.
---@field file_kind fun(path: string): ("folder"|"file"|"link"|"other")?, integer?, true?
---@field place_of fun(path: string): integer?, integer? its device, and a folder's inode
---@field ignores_signal fun(signal: integer): boolean
---@field umask integer as pcsh's caller had it
---@field process_settings fun(): integer, integer[] priority and resource limits
---@field lift_soft_limits fun(lifted: boolean) to the hard ones, and then back
---@field find_keeper fun(lock: string): integer 0 if stopped, -1 if its pid can't be told
---@field signal_keeper fun(lock: string, signal: integer): integer?, string?, string? a pidfd
local host = {}

return host
