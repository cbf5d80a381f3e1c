#include "keeper/lock.h"

#include "exec/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

// The first byte's lock belongs to the keeper, and tells its pid. Workers inherit the second's, so
// that it lasts as long as the machine's mounts.
enum { KEEPER_BYTE, MACHINE_BYTE };

static int lock_file = -1;

static struct flock byte_lock(int byte) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

pid_t keeper_find(const char *lock) {
    SCOPED_FD int file = open(lock, O_RDONLY | O_CLOEXEC);
    struct flock keeper = byte_lock(KEEPER_BYTE);
    struct flock machine = byte_lock(MACHINE_BYTE);
    if (file < 0 || fcntl(file, F_GETLK, &keeper) < 0 || fcntl(file, F_GETLK, &machine) < 0)
        return 0;
    if (keeper.l_type != F_UNLCK && keeper.l_pid > 0)
        return keeper.l_pid;
    return machine.l_type == F_UNLCK ? 0 : -1;
}

int keeper_signal(const char *lock, int signal) {
    pid_t pid = keeper_find(lock);
    SCOPED_FD int process = pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    if (process < 0 || keeper_find(lock) != pid) {
        errno = ESRCH;
        return -1;
    }
    return syscall(SYS_pidfd_send_signal, process, signal, NULL, 0) < 0 ? -1 : fd_take(&process);
}

int keeper_lock_descriptor(void) {
    return lock_file;
}

// lock PATH: fails with EAGAIN while the machine runs.
static int step_lock(struct worker *worker, char **args) {
    struct flock keeper = byte_lock(KEEPER_BYTE);
    struct flock machine = byte_lock(MACHINE_BYTE);
    lock_file = open(args[0], O_RDWR | O_CREAT, 0600);
    if (lock_file < 0 || fcntl(lock_file, F_OFD_SETLK, &machine) < 0)
        return -1;
    return fcntl(lock_file, F_SETLK, &keeper);
}

const struct step keeper_lock_steps[] = {
    {"lock", 1, step_lock},
    {0},
};
