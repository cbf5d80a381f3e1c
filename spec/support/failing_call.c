// failing-call REPORT THREAD NTH ERRNO GLOB ARGV...: runs a program, and has one system call fail,
// as a bad disk or a lack of memory would. Threads and processes count from 1 as they appear, and
// one that starts another program is left alone. A call counts if GLOB matches its description:
// "send" or its number, and the text of its first two arguments. REPORT gets that of the one that
// failed.
#include <ctype.h>
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_THREADS = 1024, AT_CALL = SIGTRAP | 0x80 };

static struct {
    const char *report, *glob;
    int thread, nth, error;
    bool is_failing;
} plan;

// The kernel has no cause to fail these.
static bool is_sure(const struct __ptrace_syscall_info *call) {
    unsigned long long number = call->entry.nr;
    static const unsigned SURE[] = {
        SYS_brk,          SYS_munmap,       SYS_mprotect,        SYS_futex,
        SYS_exit,         SYS_exit_group,   SYS_close,           SYS_umask,
        SYS_getpid,       SYS_getppid,      SYS_gettid,          SYS_getuid,
        SYS_geteuid,      SYS_getgid,       SYS_getegid,         SYS_getpgid,
        SYS_rt_sigaction, SYS_rt_sigreturn, SYS_rt_sigprocmask,  SYS_set_tid_address,
        SYS_rseq,         SYS_wait4,        SYS_set_robust_list, SYS_waitid,
        SYS_prlimit64,    SYS_close_range,  SYS_epoll_pwait,
#ifdef __x86_64__
        SYS_arch_prctl,   SYS_getpgrp,      SYS_epoll_wait,
#endif
    };
    for (size_t i = 0; i < sizeof SURE / sizeof *SURE; i++)
        if (number == SURE[i])
            return true;
    return (number == SYS_ioctl &&
            (call->entry.args[1] == FIONREAD || call->entry.args[1] == FIONBIO)) ||
           (number == SYS_fcntl && call->entry.args[1] != F_DUPFD_CLOEXEC);
}

// The same at the call's entry, where it skips the call, and at its exit.
static void make_fail(pid_t thread) {
    struct user_regs_struct registers;
    struct iovec all = {&registers, sizeof registers};
    ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &all);
#ifdef __x86_64__
    registers.orig_rax = -1;
    registers.rax = -plan.error;
#else
    ptrace(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, &(struct iovec){&(int){-1}, sizeof(int)});
    registers.regs[0] = -plan.error;
#endif
    ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &all);
}

struct text {
    char bytes[1024];
};

// Empty if the argument is no text.
static struct text text_at(pid_t thread, unsigned long long address) {
    struct text text = {0};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process
    struct iovec there = {(void *)address, 400};
    process_vm_readv(thread, &(struct iovec){text.bytes, there.iov_len}, 1, &there, 1, 0);
    const char *end = text.bytes;
    while (isprint((unsigned char)*end))
        end++;
    return *end ? (struct text){0} : text;
}

static bool is_due(pid_t thread, const struct __ptrace_syscall_info *call) {
    static int count;
    char name[24] = "send";
    struct text words;
    if (call->entry.nr != SYS_sendmsg)
        snprintf(name, sizeof name, "%llu", (unsigned long long)call->entry.nr);
    snprintf(words.bytes, sizeof words.bytes, "%s %.400s %.400s", name,
             text_at(thread, call->entry.args[0]).bytes,
             text_at(thread, call->entry.args[1]).bytes);
    if (is_sure(call) || fnmatch(plan.glob, words.bytes, 0) != 0 || ++count != plan.nth)
        return false;
    FILE *file = fopen(plan.report, "w");
    if (!file || fputs(words.bytes, file) < 0 || fclose(file) != 0)
        err(125, "%s", plan.report);
    return true;
}

static int place_of(pid_t thread) {
    static pid_t threads[MAX_THREADS];
    int index = 0;
    while (index < MAX_THREADS - 1 && threads[index] && threads[index] != thread)
        index++;
    threads[index] = thread;
    return index + 1;
}

// Returns how the thread is to go on.
static int at_call(pid_t thread) {
    static bool has_started;
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof call, &call);
    bool is_chosen = place_of(thread) == plan.thread;
    if (call.op == PTRACE_SYSCALL_INFO_EXIT && is_chosen && plan.is_failing) {
        make_fail(thread);
        plan.is_failing = false;
    } else if (call.op == PTRACE_SYSCALL_INFO_ENTRY && call.entry.nr == SYS_execve) {
        if (has_started && strcmp(text_at(thread, call.entry.args[0]).bytes, "/proc/self/exe") != 0)
            return PTRACE_DETACH;
        has_started = true;
    } else if (call.op == PTRACE_SYSCALL_INFO_ENTRY && is_chosen && is_due(thread, &call)) {
        // Only a signal makes the broker's calls on its listener fail.
        if (call.entry.nr == SYS_ioctl && _IOC_TYPE(call.entry.args[1]) == SECCOMP_IOC_MAGIC)
            plan.error = EINTR;
        make_fail(thread);
        plan.is_failing = true;
    }
    return PTRACE_SYSCALL;
}

int main(int argc, char **argv) {
    if (argc < 7)
        return 125;
    plan.report = argv[1];
    plan.thread = (int)strtol(argv[2], NULL, 10);
    plan.nth = (int)strtol(argv[3], NULL, 10);
    plan.error = (int)strtol(argv[4], NULL, 10);
    plan.glob = argv[5];
    pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        execv(argv[6], argv + 6);
        err(125, "%s", argv[6]);
    }
    int status;
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
    if (child < 0 || waitpid(child, &status, WUNTRACED) < 0 ||
        ptrace(PTRACE_SEIZE, child, 0, options) < 0 || kill(child, SIGCONT) < 0)
        err(125, "cannot trace %s", argv[6]);
    for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status) && thread == child)
            return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        if (!WIFSTOPPED(status))
            continue;
        bool is_call = WSTOPSIG(status) == AT_CALL;
        long signal = is_call || status >> 16 ? 0 : WSTOPSIG(status);
        // A traced first process of a pid namespace would survive it, and fault for ever.
        if (signal == SIGSEGV)
            kill(thread, SIGKILL);
        ptrace(is_call ? at_call(thread) : PTRACE_SYSCALL, thread, 0, signal);
    }
    err(125, "lost %s", argv[6]);
}
