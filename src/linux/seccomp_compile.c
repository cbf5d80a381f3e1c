// A build tool: compiles the tables below with libseccomp, and prints them as C.

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define EACH(item, table)                                                                          \
    for (const __typeof__(*(table)) *item = (table); /* NOLINT(bugprone-macro-parentheses) */      \
         (item) < (table) + sizeof(table) / sizeof *(table); (item)++)

// Calls from this number up are newer than these tables, and could get around them. They look
// missing, so that programs fall back on the older ones. x32's numbers are all in this range.
enum { FIRST_UNKNOWN_CALL = 451 };

static const char *const forbidden[] = {
    // Mounts and namespaces.
    "mount", "umount", "umount2", "pivot_root", "open_tree", "move_mount", "fsopen", "fsconfig",
    "fsmount", "fspick", "mount_setattr", "setns", "open_by_handle_at",
    // What namespaces don't separate, or what mostly serves to attack the kernel.
    "add_key", "request_key", "keyctl", "bpf", "perf_event_open", "userfaultfd", "syslog", "acct",
    "quotactl", "quotactl_fd", "swapon", "swapoff", "reboot", "kexec_load", "kexec_file_load",
    "init_module", "finit_module", "delete_module", "iopl", "ioperm", "uselib"};

// These keep their arguments in memory, where a filter can't see them.
static const char *const missing[] = {"clone3", "openat2", "io_uring_setup", "io_uring_enter",
                                      "io_uring_register"};

static const unsigned namespace_flags[] = {CLONE_NEWUSER,  CLONE_NEWNS,  CLONE_NEWPID,
                                           CLONE_NEWNET,   CLONE_NEWIPC, CLONE_NEWUTS,
                                           CLONE_NEWCGROUP};

// Both put text into a terminal as if it were typed.
static const unsigned typing_requests[] = {TIOCSTI, TIOCLINUX};

// Calls that give a file its mode, with the arguments that hold the mode and any open flags.
static const struct {
    const char *name;
    int mode, flags;
} mode_setters[] = {
    {"chmod", 1, -1}, {"fchmod", 1, -1},  {"fchmodat", 2, -1}, {"creat", 1, -1},
    {"mknod", 1, -1}, {"mknodat", 2, -1}, {"open", 2, 1},      {"openat", 3, 2},
};

static scmp_filter_ctx filter;

static struct scmp_arg_cmp has_bits(int argument, unsigned bits) {
    return SCMP_CMP((unsigned)argument, SCMP_CMP_MASKED_EQ, bits, bits);
}

static void refuse(const char *call, int error, unsigned count, const struct scmp_arg_cmp *when) {
    int number = seccomp_syscall_resolve_name(call);
    if (number == __NR_SCMP_ERROR ||
        seccomp_rule_add_array(filter, SCMP_ACT_ERRNO((unsigned)error), number, count, when) < 0)
        errx(1, "cannot add a rule for %s", call);
}

static void refuse_when(const char *call, int error, struct scmp_arg_cmp when) {
    refuse(call, error, 1, &when);
}

static void add_common_rules(void) {
    EACH(call, forbidden) {
        refuse(*call, EPERM, 0, NULL);
    }
    EACH(call, missing) {
        refuse(*call, ENOSYS, 0, NULL);
    }
    EACH(flag, namespace_flags) {
        refuse_when("clone", EPERM, has_bits(0, *flag));
        refuse_when("unshare", EPERM, has_bits(0, *flag));
    }
    EACH(request, typing_requests) {
        refuse_when("ioctl", EPERM, SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, *request));
    }
    // The families past netlink include vsock, which a network namespace doesn't hold in.
    refuse_when("socket", EAFNOSUPPORT, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
}

static void add_setuid_rules(void) {
    static const unsigned bits[] = {S_ISUID, S_ISGID};
    static const unsigned creating[] = {O_CREAT, O_TMPFILE};
    EACH(call, mode_setters) {
        EACH(bit, bits) {
            if (call->flags < 0) {
                refuse_when(call->name, EPERM, has_bits(call->mode, *bit));
                continue;
            }
            EACH(flag, creating) {
                struct scmp_arg_cmp both[] = {has_bits(call->flags, *flag),
                                              has_bits(call->mode, *bit)};
                refuse(call->name, EPERM, 2, both);
            }
        }
    }
}

static void print_instruction(const struct sock_filter *code) {
    printf("    {%u, %u, %u, %uU},\n", code->code, code->jt, code->jf, code->k);
}

static void print_program(const char *name, bool refuse_setuid) {
    static const struct sock_filter refuse_unknown[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_UNKNOWN_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
    };
    filter = seccomp_init(SCMP_ACT_ALLOW);
    FILE *compiled = tmpfile();
    if (!filter || !compiled ||
        seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) < 0 ||
        // A tree, not a list: the kernel runs the program for every call when it loads it.
        seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2) < 0 ||
        (seccomp_arch_native() == SCMP_ARCH_X86_64 && seccomp_arch_add(filter, SCMP_ARCH_X86) < 0))
        errx(1, "cannot start a filter");
    add_common_rules();
    if (refuse_setuid)
        add_setuid_rules();
    if (seccomp_export_bpf(filter, fileno(compiled)) < 0)
        errx(1, "cannot compile the filter %s", name);

    printf("static struct sock_filter %s[] = {\n", name);
    EACH(code, refuse_unknown) {
        print_instruction(code);
    }
    rewind(compiled);
    for (struct sock_filter code; fread(&code, sizeof code, 1, compiled) == 1;)
        print_instruction(&code);
    puts("};");
    fclose(compiled);
    seccomp_release(filter);
}

int main(void) {
    static const struct {
        const char *name;
        bool refuse_setuid;
    } programs[] = {{"standard", false}, {"no_setuid", true}};
    puts("#include \"linux/seccomp_programs.h\"");
    EACH(program, programs) {
        print_program(program->name, program->refuse_setuid);
    }
    puts("const struct seccomp_program seccomp_programs[] = {");
    EACH(program, programs) {
        const char *name = program->name;
        printf("    {\"%s\", {sizeof %s / sizeof *%s, %s}},\n", name, name, name, name);
    }
    puts("    {0},\n};");
    return 0;
}
