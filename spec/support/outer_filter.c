// outer-filter listener|blind|mount|fsopen ARGV...: runs a program beneath a seccomp filter, as
// some hosts do. The first lets every call through and holds the one listener, like WSL2. The
// second refuses to read other processes' memory, like Yama at its strictest. The others refuse
// that call, like Ubuntu's AppArmor and a container's old profile.
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    bool listens = strcmp(argv[1], "listener") == 0;
    unsigned refused = strcmp(argv[1], "blind") == 0   ? SYS_process_vm_readv
                       : strcmp(argv[1], "mount") == 0 ? SYS_mount
                                                       : SYS_fsopen;
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refused, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, listens ? SECCOMP_RET_ALLOW : SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    unsigned flags = listens ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter) < 0)
        err(1, "cannot load the filter");
    // The listener lasts as long as this process holds it.
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        err(127, "%s", argv[2]);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(1, "cannot run %s", argv[2]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
