#include "exec/basic_steps.h"

#include "exec/channel.h"
#include "exec/fd.h"
#include "exec/platform.h"
#include "exec/program.h"
#include "exec/remove_tree.h"
#include "exec/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

extern char **environ; // NOLINT(readability-redundant-declaration): macOS declares it nowhere

static mode_t octal(const char *text) {
    return (mode_t)strtoul(text, NULL, 8);
}

// chdir FOLDER
static int step_chdir(struct worker *worker, char **args) {
    return chdir(args[0]);
}

// mkdir MODE FOLDER...: makes those that are missing.
static int step_mkdir(struct worker *worker, char **args) {
    for (char **folder = args + 1; *folder; folder++)
        if (mkdir(*folder, octal(args[0])) < 0 && errno != EEXIST)
            return -1;
    return 0;
}

// symlink TARGET PATH
static int step_symlink(struct worker *worker, char **args) {
    return symlink(args[0], args[1]);
}

// write PATH MODE TEXT
static int step_write(struct worker *worker, char **args) {
    int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    SCOPED_FD int file = open(args[0], flags, octal(args[1]));
    return file < 0 ? -1 : fd_write_all(file, args[2], strlen(args[2]));
}

// remove PATH...
static int step_remove(struct worker *worker, char **args) {
    for (; *args; args++)
        if (remove_tree(AT_FDCWD, *args) < 0)
            return -1;
    return 0;
}

// scratch FOLDER NAME: has it removed when the command ends, even if pcsh is gone by then.
static int step_scratch(struct worker *worker, char **args) {
    worker->scratch_parent = open(args[0], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    worker->scratch_name = args[1];
    return worker->scratch_parent < 0 ? -1 : 0;
}

// umask MASK
static int step_umask(struct worker *worker, char **args) {
    umask(octal(args[0]));
    return 0;
}

// nice PRIORITY
static int step_nice(struct worker *worker, char **args) {
    return setpriority(PRIO_PROCESS, 0, (int)strtol(args[0], NULL, 10));
}

// rlimits [RESOURCE SOFT HARD]...: comes as near to each as the present hard limit lets it.
static int step_rlimits(struct worker *worker, char **args) {
    for (; args[0] && args[1] && args[2]; args += 3) {
        int resource = (int)strtol(args[0], NULL, 10);
        rlim_t soft = strtoull(args[1], NULL, 10);
        rlim_t hard = strtoull(args[2], NULL, 10);
        struct rlimit limit;
        if (getrlimit(resource, &limit) < 0)
            return -1;
        limit.rlim_max = hard < limit.rlim_max ? hard : limit.rlim_max;
        limit.rlim_cur = soft < limit.rlim_max ? soft : limit.rlim_max;
        if (setrlimit(resource, &limit) < 0)
            return -1;
    }
    return 0;
}

// spawn TIMEOUT_MS GRACE_MS [linger] [any_user] [at_once]: the steps that follow run in a
// supervised child.
static int step_spawn(struct worker *worker, char **args) {
    struct supervisor_options options = {
        .timeout_ms = strtoll(args[0], NULL, 10),
        .grace_ms = strtoll(args[1], NULL, 10),
        .linger = steps_has_word(args, "linger"),
        .any_user = steps_has_word(args, "any_user"),
        .at_once = steps_has_word(args, "at_once"),
    };
    return supervisor_spawn(worker, &options);
}

// close: closes all but the streams and the channel. Closing on exec is too late: the working
// folder or the program could be named by /proc/self/fd.
static int step_close(struct worker *worker, char **args) {
    enum { FIRST_SPARE = 3 };
    if (dup2(worker->channel, FIRST_SPARE) < 0 || fcntl(FIRST_SPARE, F_SETFD, FD_CLOEXEC) < 0)
        return -1;
    worker->channel = FIRST_SPARE;
    platform_close_from(FIRST_SPARE + 1);
    return 0;
}

// env [KEY=VALUE]...
static int step_env(struct worker *worker, char **args) {
    environ = args;
    return 0;
}

// exec PROGRAM [ARGUMENT]...: the detail "interpreter" says that it is the interpreter that is
// missing.
static int step_exec(struct worker *worker, char **args) {
    execvp(args[0], args);
    if (program_lacks_interpreter(args[0]))
        snprintf(worker->detail, sizeof worker->detail, "interpreter");
    return -1;
}

// exit: ends a list that runs no program.
static int step_exit(struct worker *worker, char **args) {
    if (!worker->supervised)
        channel_tell(worker->channel, MESSAGE_EXITED, 0, 0);
    _exit(0);
}

// revision N: fails unless the steps mean here what they mean to their sender.
static int step_revision(struct worker *worker, char **args) {
    errno = EPROTO;
    return strcmp(args[0], "15") == 0 ? 0 : -1;
}

const struct step basic_steps[] = {
    {"close", 0, step_close},       {"chdir", 1, step_chdir},
    {"mkdir", 2, step_mkdir},       {"symlink", 2, step_symlink},
    {"write", 3, step_write},       {"remove", 0, step_remove},
    {"umask", 1, step_umask},       {"nice", 1, step_nice},
    {"rlimits", 0, step_rlimits},   {"spawn", 2, step_spawn},
    {"env", 0, step_env},           {"exec", 1, step_exec},
    {"exit", 0, step_exit},         {"scratch", 2, step_scratch},
    {"revision", 1, step_revision}, {0},
};
