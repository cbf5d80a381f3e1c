// file-operations SEED COUNT [users]: makes random calls on files beneath the current folder, and
// prints what each comes to. A seed gives the same calls wherever it runs. With `users`, root also
// acts as others, and gives files to them.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#define PICK(table) (table)[random() % (long)(sizeof(table) / sizeof *(table))]

enum { FIRST_SLOT = 50, SLOTS = 6, CLOSED = 99 };

// None of these leads above the folder that it starts from, also as a link's text.
static const char *const names[] = {"a",   "a",     "b",      "b",   "c",   "d",    "d",  "d",
                                    "d/a", "d/b",   "d/d",    "c/a", "a/",  "d/",   "c/", "./b",
                                    "d/.", "d/d/a", "d/../a", "",    "x/y", "d//a", "b/"};
static const mode_t modes[] = {0777, 0755, 0755, 0700, 0666, 0644, 0600, 0555, 0400, 01777};
static const int accesses[] = {O_RDONLY, O_WRONLY, O_WRONLY, O_RDWR};
// clang-format off
static const int open_flags[] = {
    0, 0, O_CREAT, O_CREAT, O_CREAT | O_EXCL, O_CREAT | O_TRUNC, O_CREAT | O_APPEND, O_TRUNC,
    O_APPEND, O_NOFOLLOW, O_CREAT | O_NOFOLLOW, O_DIRECTORY, O_TMPFILE, O_TMPFILE | O_EXCL,
    O_PATH, O_PATH | O_NOFOLLOW, O_CREAT | O_CLOEXEC, O_CREAT | O_SYNC};
// clang-format on
static const int follow_flags[] = {0, 0, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH};

static const unsigned ids[] = {0, 0, 70, 71};
static bool has_users;

// The arguments of the next call.
static struct {
    int folder, other_folder, slot, follow;
    const char *path, *other_path;
    mode_t mode;
} next;

// In a sandbox, only a file that is open for writing can be changed once it has lost its name.
static int pick_slot(void) {
    struct stat info;
    char name[32];
    char path[PATH_MAX] = "";
    int slot = FIRST_SLOT + (int)(random() % SLOTS);
    snprintf(name, sizeof name, "/proc/self/fd/%d", slot);
    bool nameless = readlink(name, path, sizeof path - 1) > 0 && strstr(path, " (deleted)");
    bool written =
        fstat(slot, &info) == 0 && S_ISREG(info.st_mode) && fcntl(slot, F_GETFL) & O_ACCMODE;
    return nameless && !written ? CLOSED : slot;
}

static const char *pick_path(char text[PATH_MAX], const char *top, int longest) {
    long form = random() % 16;
    const char *name = PICK(names);
    if (form == 0)
        snprintf(text, PATH_MAX, "/proc/self/fd/%d", pick_slot());
    else if (form == 1)
        snprintf(text, PATH_MAX, "/proc/self/cwd/%s", name[0] ? name : "a");
    else if (form == 2)
        snprintf(text, PATH_MAX, "%.2000s/%s", top, name[0] ? name : "b");
    else if (form == 3 && random() % 4 == 0)
        snprintf(text, PATH_MAX, "%0*d", longest - (int)(random() % 2), 0);
    else
        return name;
    return text;
}

static int open_by_how(int flags) {
    static const unsigned ways[] = {0,
                                    RESOLVE_BENEATH,
                                    RESOLVE_IN_ROOT,
                                    RESOLVE_NO_SYMLINKS,
                                    RESOLVE_NO_MAGICLINKS,
                                    RESOLVE_BENEATH | RESOLVE_IN_ROOT};
    bool makes = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE || random() % 8 == 0;
    struct open_how how = {(unsigned)flags, makes ? next.mode : 0, PICK(ways)};
    printf(" resolve %x", (unsigned)how.resolve);
    long file;
    // A `..` gives that whenever anything on the host is renamed meanwhile.
    do
        file = syscall(SYS_openat2, next.folder, next.path, &how, sizeof how);
    while (file < 0 && errno == EAGAIN);
    return (int)file;
}

static long try_open(void) {
    int flags = PICK(accesses);
    flags |= PICK(open_flags) | O_NONBLOCK;
    // Those run in an image's own files, and an overlay has no nameless ones on Linux 6.1.
    flags &= has_users ? ~(O_TMPFILE & ~O_DIRECTORY) : ~0;
    printf(" flags %o", flags);
    int file = random() % 3 ? openat(next.folder, next.path, flags, next.mode) : open_by_how(flags);
    if (file < 0)
        return -1;
    int kept = fcntl(file, F_GETFL) & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC);
    printf(" has %o %d", kept, fcntl(file, F_GETFD));
    dup2(file, FIRST_SLOT + (int)(random() % SLOTS));
    close(file);
    return file;
}

static long try_write(void) {
    struct stat info;
    return fstat(next.slot, &info) == 0 && S_ISREG(info.st_mode) ? write(next.slot, "text", 4) : 0;
}

static long try_rename(void) {
    static const unsigned flags[] = {0, 0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE};
    return renameat2(next.folder, next.path, next.other_folder, next.other_path, PICK(flags));
}

static long try_link(void) {
    int flags = random() % 2 ? AT_SYMLINK_FOLLOW : 0;
    return linkat(next.folder, next.path, next.other_folder, next.other_path, flags);
}

static long try_times(void) {
    struct stat info;
    long seconds = random() % 100000;
    long part = random() % 1100000;
    struct timespec fine[2] = {{0, UTIME_OMIT}, {seconds, part * 1000}};
    struct timeval coarse[2] = {{1, 2}, {seconds, part}};
    long form = random() % 3;
    printf(" form %ld", form);
    int result = form == 0   ? futimens(next.slot, fine)
                 : form == 1 ? utimensat(next.folder, next.path, fine, next.follow)
                             : utimes(next.path, coarse);
    if (result == 0 && form != 1 && (form ? stat(next.path, &info) : fstat(next.slot, &info)) == 0)
        printf(" at %ld.%ld", (long)info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
    return result;
}

static long try_attribute(void) {
    static const int flags[] = {0, XATTR_CREATE, XATTR_REPLACE};
    long form = random() % 4;
    printf(" form %ld", form);
    return form == 0   ? setxattr(next.path, "user.mark", "on", 2, PICK(flags))
           : form == 1 ? fsetxattr(next.slot, "user.mark", "", 0, PICK(flags))
           : form == 2 ? lsetxattr(next.path, "user.mark", "x", 1, 0)
                       : removexattr(next.path, "user.mark");
}

// Binds a socket, or connects to one that nobody has any more.
static long try_socket(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "./%s", PICK(names));
    printf(" at %s", address.sun_path);
    int end = socket(AF_UNIX, SOCK_STREAM, 0);
    int result = random() % 2 ? bind(end, (struct sockaddr *)&address, sizeof address)
                              : connect(end, (struct sockaddr *)&address, sizeof address);
    int error = errno;
    close(end);
    errno = error;
    return result;
}

static long try_becoming(void) {
    unsigned user = PICK(ids);
    unsigned group = PICK(ids);
    printf(" %u:%u", user, group);
    return seteuid(0) < 0 || setegid(group) < 0 ? -1 : seteuid(user);
}

static long try_giving(void) {
    unsigned user = PICK(ids);
    unsigned group = PICK(ids);
    printf(" to %u:%u", user, group);
    return random() % 3 ? fchownat(next.folder, next.path, user, group, next.follow)
                        : fchown(next.slot, user, group);
}

#define CALLS                                                                                      \
    CALL(open, 10, try_open())                                                                     \
    CALL(write, 3, try_write())                                                                    \
    CALL(mkdir, 4, mkdirat(next.folder, next.path, next.mode))                                     \
    CALL(mkfifo, 1, mkfifoat(next.folder, next.path, next.mode))                                   \
    CALL(symlink, 2, symlinkat(PICK(names), next.folder, next.path))                               \
    CALL(link, 3, try_link())                                                                      \
    CALL(rename, 6, try_rename())                                                                  \
    CALL(unlink, 8, unlinkat(next.folder, next.path, 0))                                           \
    CALL(rmdir, 3, unlinkat(next.folder, next.path, AT_REMOVEDIR))                                 \
    CALL(chmod, 3, fchmodat(next.folder, next.path, next.mode, 0))                                 \
    CALL(fchmod, 2, fchmod(next.slot, next.mode))                                                  \
    CALL(chown, 1, fchownat(next.folder, next.path, getuid(), -1, next.follow))                    \
    CALL(fchown, 1, fchown(next.slot, -1, getgid()))                                               \
    CALL(become, 3 * has_users, try_becoming())                                                    \
    CALL(give, 4 * has_users, try_giving())                                                        \
    CALL(times, 3, try_times())                                                                    \
    CALL(truncate, 2, truncate(next.path, random() % 9 - 1))                                       \
    CALL(attribute, 2, try_attribute())                                                            \
    CALL(access, 2, faccessat(next.folder, next.path, W_OK, next.follow))                          \
    CALL(socket, 1, try_socket())                                                                  \
    CALL(umask, 1, umask(random() % 0100))

static void make_call(void) {
#define CALL(name, weight, call) +(weight) // NOLINT(bugprone-macro-parentheses)
    long chosen = random() % (0 CALLS);
#undef CALL
#define CALL(name, weight, call)                                                                   \
    if ((chosen -= (weight)) < 0) {                                                                \
        printf("%s", #name);                                                                       \
        long result = (call);                                                                      \
        printf(": %ld %s", result, result < 0 ? strerrorname_np(errno) : "");                      \
        return;                                                                                    \
    }
    CALLS
}

int main(int argc, char **argv) {
    char top[PATH_MAX];
    static char texts[2][PATH_MAX];
    if (argc < 3 || !getcwd(top, sizeof top))
        return 2;
    has_users = argc > 3;
    srandom((unsigned)strtoul(argv[1], NULL, 10));
    umask(022);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        next.folder = random() % 6 ? AT_FDCWD : pick_slot();
        next.other_folder = random() % 6 ? AT_FDCWD : pick_slot();
        next.slot = pick_slot();
        next.follow = PICK(follow_flags);
        next.path = pick_path(texts[0], top, NAME_MAX + 1);
        next.other_path = pick_path(texts[1], top, NAME_MAX);
        next.mode = PICK(modes);
        make_call();
        printf(" (%d '%.90s' %d '%.90s' slot %d mode %o follow %x)\n", next.folder, next.path,
               next.other_folder, next.other_path, next.slot, next.mode, next.follow);
    }
    return 0;
}
