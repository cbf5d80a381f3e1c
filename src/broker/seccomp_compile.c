// A build tool: compiles the tables below with libseccomp, and prints them as C.

#include "broker/traps.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/btrfs.h>
#include <linux/filter.h>
#include <linux/fscrypt.h>
#include <linux/fsverity.h>
#include <linux/net.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define EACH(item, table)                                                                          \
    for (const __typeof__(*(table)) *item = (table); /* NOLINT(bugprone-macro-parentheses) */      \
         (item) < (table) + sizeof(table) / sizeof *(table); (item)++)

enum { X86_SOCKETCALL = 102, SET_DELEGATION = 1040 };

static const char *const forbidden[] = {
    // Mounts and namespaces.
    "mount", "umount", "umount2", "pivot_root", "open_tree", "move_mount", "fsopen", "fsconfig",
    "fsmount", "fspick", "mount_setattr", "setns", "open_by_handle_at",
    // What namespaces don't separate, or what mostly serves to attack the kernel.
    "add_key", "request_key", "keyctl", "bpf", "perf_event_open", "userfaultfd", "syslog", "acct",
    "quotactl", "quotactl_fd", "swapon", "swapoff", "reboot", "kexec_load", "kexec_file_load",
    "init_module", "finit_module", "delete_module", "iopl", "ioperm", "uselib"};

// These keep their arguments in memory, where a filter can't see them.
static const char *const missing[] = {"clone3", "io_uring_setup", "io_uring_enter",
                                      "io_uring_register"};

static const unsigned namespace_flags[] = {CLONE_NEWUSER,  CLONE_NEWNS,  CLONE_NEWPID,
                                           CLONE_NEWNET,   CLONE_NEWIPC, CLONE_NEWUTS,
                                           CLONE_NEWCGROUP};

static const unsigned forbidden_requests[] = {
    // These put text into a terminal as if it were typed.
    TIOCSTI, TIOCLINUX,
    // A snapshot of a shown folder has none of its covers.
    BTRFS_IOC_SNAP_CREATE, BTRFS_IOC_SNAP_CREATE_V2, BTRFS_IOC_SNAP_DESTROY_V2,
    // With the key of an encrypted project, all of home would be locked.
    FS_IOC_REMOVE_ENCRYPTION_KEY,
    // It would freeze a file that was given as stdin, for good.
    FS_IOC_ENABLE_VERITY};

// With one id, an image has no other owners. These succeed without effect, so that installers run.
static const char *const owner_changes[] = {
    "chown",       "fchown",      "lchown",     "fchownat",  "setuid",     "setgid",
    "setreuid",    "setregid",    "setresuid",  "setresgid", "setgroups",  "chown32",
    "fchown32",    "lchown32",    "setuid32",   "setgid32",  "setreuid32", "setregid32",
    "setresuid32", "setresgid32", "setgroups32"};

static scmp_filter_ctx filter;

static struct scmp_arg_cmp has_bits(int argument, unsigned bits) {
    return SCMP_CMP((unsigned)argument, SCMP_CMP_MASKED_EQ, bits, bits);
}

static void add(const char *call, uint32_t action, unsigned count,
                const struct scmp_arg_cmp *when) {
    int number = seccomp_syscall_resolve_name(call);
    if (number == __NR_SCMP_ERROR ||
        seccomp_rule_add_array(filter, action, number, count, when) < 0)
        errx(1, "cannot add a rule for %s", call);
}

static void refuse(const char *call, int error, unsigned count, const struct scmp_arg_cmp *when) {
    add(call, SCMP_ACT_ERRNO((unsigned)error), count, when);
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
    EACH(request, forbidden_requests) {
        refuse_when("ioctl", EPERM, SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, *request));
    }
    // Its holder would keep the broker waiting in a rename, and so outlast its timeout.
    refuse_when("fcntl", EPERM, SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, SET_DELEGATION));
    refuse_when("fcntl64", EPERM, SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, SET_DELEGATION));
    // The families past netlink include vsock, which a network namespace doesn't hold in.
    refuse_when("socket", EAFNOSUPPORT, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
}

static void add_for_others_limits(uint32_t action) {
    add("prlimit64", action, 2,
        (struct scmp_arg_cmp[]){SCMP_A0(SCMP_CMP_NE, 0), SCMP_A2(SCMP_CMP_NE, 0)});
}

static void add_unbrokered(void) {
    add_common_rules();
    add_for_others_limits(SCMP_ACT_ERRNO(EPERM));
}

// The place of the argument that has this letter in traps.h, or -1.
static int place_of(const struct trap *trap, char letter) {
    const char *found = strchr(trap->arguments, letter);
    return found ? (int)(found - trap->arguments) : -1;
}

static void refuse_id_bits(const struct trap *trap) {
    static const unsigned bits[] = {S_ISUID, S_ISGID};
    static const unsigned creating[] = {O_CREAT, O_TMPFILE};
    int flags = place_of(trap, 'l');
    EACH(bit, bits) {
        struct scmp_arg_cmp when[2] = {has_bits(place_of(trap, 'm'), *bit)};
        if (flags < 0) {
            refuse(trap->name, EPERM, 1, when);
            continue;
        }
        EACH(flag, creating) {
            when[1] = has_bits(flags, *flag);
            refuse(trap->name, EPERM, 2, when);
        }
    }
}

static void add_no_setuid_files(void) {
    EACH(trap, traps) {
        if (trap->operation == TRAP_MKNOD)
            refuse_id_bits(trap);
    }
}

// Where there is a broker, it sees to these.
static void add_no_setuid_modes(void) {
    refuse("openat2", ENOSYS, 0, NULL);
    EACH(trap, traps) {
        if (trap->operation == TRAP_CHMOD || trap->operation == TRAP_OPEN)
            refuse_id_bits(trap);
    }
}

static void add_one_owner(void) {
    EACH(call, owner_changes) {
        refuse(*call, 0, 0, NULL);
    }
}

static void trap_when(const struct trap *trap, struct scmp_arg_cmp when) {
    add(trap->name, SCMP_ACT_NOTIFY, 1, &when);
}

static void add_traps(bool reads) {
    static const unsigned writing[] = {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC};
    add_common_rules();
    // The kernel says so only while the broker lives. After that, a command could answer itself.
    refuse_when("seccomp", EBUSY, has_bits(1, SECCOMP_FILTER_FLAG_NEW_LISTENER));
    EACH(trap, traps) {
        int flags = place_of(trap, 'l');
        int folder = place_of(trap, 'd');
        if (trap->operation == TRAP_ACCESS) {
            trap_when(trap, has_bits(place_of(trap, 'm'), W_OK));
        } else if (trap->operation == TRAP_LIMIT) {
            add_for_others_limits(SCMP_ACT_NOTIFY);
        } else if (trap->operation == TRAP_OPEN && flags >= 0 && (folder >= 0 || !reads)) {
            EACH(flag, writing) {
                trap_when(trap, has_bits(flags, *flag));
            }
            // Tree walkers open by a folder's descriptor, and so run at full speed.
            if (reads)
                trap_when(trap, SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX, (uint32_t)AT_FDCWD));
        } else if (trap->operation != TRAP_SOCKETCALL) {
            add(trap->name, SCMP_ACT_NOTIFY, 0, NULL);
        }
    }
}

static void add_traps_for_writes(void) {
    add_traps(false);
}

static void add_traps_for_all(void) {
    add_traps(true);
}

static const struct program {
    const char *name;
    void (*add_rules)(void);
    bool brokered;
} programs[] = {
    // Every command has one of these,
    {"asking", add_traps_for_all, true},
    {"not_asking", add_traps_for_writes, true},
    {"unbrokered", add_unbrokered, false},
    // and some have these on top.
    {"no_setuid_files", add_no_setuid_files, false},
    {"no_setuid_modes", add_no_setuid_modes, false},
    {"one_owner", add_one_owner, false},
};

static void print_instruction(const struct sock_filter *code) {
    printf("    {%u, %u, %u, %uU},\n", code->code, code->jt, code->jf, code->k);
}

// What libseccomp can't say.
static void print_preamble(bool brokered) {
    // Unknown calls look missing, so that programs fall back on older ones. x32's are all unknown.
    static const struct sock_filter refuse_unknown[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, TRAP_FIRST_UNKNOWN_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
    };
    static const struct sock_filter trap_socketcall[] = {
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, X86_SOCKETCALL, 0, 6),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_I386, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, SYS_CONNECT, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, SYS_SOCKET, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    EACH(code, refuse_unknown) {
        print_instruction(code);
    }
    EACH(code, trap_socketcall) {
        if (brokered)
            print_instruction(code);
    }
}

static void print_program(const struct program *program) {
    filter = seccomp_init(SCMP_ACT_ALLOW);
    FILE *compiled = tmpfile();
    if (!filter || !compiled ||
        seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) < 0 ||
        // A tree, not a list: the kernel runs the program for every call when it loads it.
        seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2) < 0 ||
        (seccomp_arch_native() == SCMP_ARCH_X86_64 && seccomp_arch_add(filter, SCMP_ARCH_X86) < 0))
        errx(1, "cannot start a filter");
    program->add_rules();
    if (seccomp_export_bpf(filter, fileno(compiled)) < 0)
        errx(1, "cannot compile the filter %s", program->name);

    printf("static struct sock_filter %s[] = {\n", program->name);
    print_preamble(program->brokered);
    rewind(compiled);
    for (struct sock_filter code; fread(&code, sizeof code, 1, compiled) == 1;)
        print_instruction(&code);
    puts("};");
    fclose(compiled);
    seccomp_release(filter);
}

static void print_trap_places(uint32_t architecture) {
    puts("    {");
    for (int number = 0; number < TRAP_FIRST_UNKNOWN_CALL; number++) {
        char *name = seccomp_syscall_resolve_num_arch(architecture, number);
        EACH(trap, traps) {
            if (name && strcmp(name, trap->name) == 0)
                printf("        [%d] = %td,\n", number, trap - traps + 1);
        }
        free(name);
    }
    puts("    },");
}

int main(void) {
    // The filters are for the machine that runs pcsh, whatever the one that builds it can do.
    if (seccomp_api_set(5) < 0)
        errx(1, "libseccomp is too old");
    puts("#include \"broker/traps.h\"\n#include \"linux/seccomp_programs.h\"");
    EACH(program, programs) {
        print_program(program);
    }
    puts("const struct seccomp_program seccomp_programs[] = {");
    EACH(program, programs) {
        const char *name = program->name;
        printf("    {\"%s\", {sizeof %s / sizeof *%s, %s}},\n", name, name, name, name);
    }
    puts("    {0},\n};\nconst uint8_t trap_places[2][TRAP_FIRST_UNKNOWN_CALL] = {");
    print_trap_places(SCMP_ARCH_NATIVE);
    print_trap_places(SCMP_ARCH_X86);
    puts("};");
    return 0;
}
