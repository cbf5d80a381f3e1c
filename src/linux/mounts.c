#include "linux/mounts.h"

#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/placeholder.h"
#include "linux/resolve.h"
#include "linux/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PLAIN_FOLDER = S_IFDIR | 0755 };

static int host = -1; // the host's root, from `enter` on
static int root = -1;
static bool has_grafts;
static int last_bind = -1;

int mounts_open_host(const char *path) {
    if (host < 0)
        return resolve_exact(AT_FDCWD, path);
    return resolve_exact(host, path[1] ? path + 1 : ".");
}

int mounts_open_target(const char *path) {
    return resolve_exact(root, path[1] ? path + 1 : ".");
}

static mode_t placeholder_for(const struct stat *info) {
    return S_ISDIR(info->st_mode) ? PLACEHOLDER_FOLDER : PLACEHOLDER_FILE;
}

// stage FOLDER [SIZE]: mounts a tmpfs there and enters it.
static int step_stage(struct worker *worker, char **args) {
    char options[64];
    snprintf(options, sizeof options, "mode=0755,size=%s", args[1] ? args[1] : "50%");
    return mount("tmpfs", args[0], "tmpfs", MS_NOSUID | MS_NODEV, options) ? -1 : chdir(args[0]);
}

// root [SOURCE [mount]]: names the tree that targets are in, and makes it a mount if asked. With no
// source, it is this process's own root.
static int step_root(struct worker *worker, char **args) {
    if (args[0] && args[1] && mount(args[0], args[0], NULL, MS_BIND, NULL) < 0)
        return -1;
    fd_close(&root);
    root = args[0] ? mounts_open_host(args[0]) : resolve_exact(AT_FDCWD, "/");
    return root < 0 ? -1 : 0;
}

static const char *path_among(char **words) {
    while (*words && **words != '/')
        words++;
    return *words;
}

// bind SOURCE TARGET [ro] [dev] [noexec] [TOP]: here and below, TOP is as for resolve_or_create.
static int step_bind(struct worker *worker, char **args) {
    fd_close(&last_bind);
    struct stat info;
    SCOPED_FD int source = mounts_open_host(args[0]);
    if (source < 0 || fstat(source, &info) < 0)
        return -1;
    SCOPED_FD int tree = tree_copy(source, args + 2);
    const char *top = path_among(args + 2);
    SCOPED_FD int target =
        tree < 0 ? -1 : resolve_or_create(root, args[1], placeholder_for(&info), top);
    if (tree_attach(tree, target) < 0)
        return -1;
    last_bind = fd_take(&tree);
    return 0;
}

// same_place PATH DEVICE [INODE]: fails with ESTALE unless the host's path has those numbers.
static int step_same_place(struct worker *worker, char **args) {
    struct stat info;
    SCOPED_FD int found = mounts_open_host(args[0]);
    bool is_same = found >= 0 && fstat(found, &info) == 0 &&
                   info.st_dev == (dev_t)strtoll(args[1], NULL, 10) &&
                   (!args[2] || info.st_ino == (ino_t)strtoll(args[2], NULL, 10));
    errno = ESTALE;
    return is_same ? 0 : -1;
}

// Paths here start at the last bind's own mount, not at its name, which a running command could
// point elsewhere in between. One that has vanished needs no cover.
static int open_in_last_bind(const char *path) {
    if (last_bind < 0) {
        errno = ENOENT;
        return -1;
    }
    return resolve_exact(last_bind, path);
}

static int make_empty_cover(void) {
    return tree_make("tmpfs", (char *[]){"mode=1555", NULL});
}

static int copy_cover(const char *source) {
    SCOPED_FD int cover = mounts_open_host(source);
    return cover < 0 ? -1 : tree_copy(cover, (char *[]){"ro", NULL});
}

int mounts_hide(const char *path, char **covers) {
    struct stat info;
    SCOPED_FD int target = open_in_last_bind(path);
    // In a layer, a machine's own file or link may lie over what the host has on that path.
    if (target < 0 || fstat(target, &info) < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
    SCOPED_FD int tree = covers[0] && covers[1] ? copy_cover(covers[S_ISDIR(info.st_mode) ? 0 : 1])
                                                : make_empty_cover();
    return tree_attach(tree, target) < 0 ? -1 : 1;
}

// hide PATH [FOLDER FILE]: covers PATH in the last bind with FOLDER or FILE, whichever fits, or
// with a new tmpfs, in which later steps can make targets.
static int step_hide(struct worker *worker, char **args) {
    return mounts_hide(args[0], args + 1) < 0 ? -1 : 0;
}

// disguise PATH FOLDER: covers a file in the last bind with an unreadable one of its size and time,
// made in FOLDER, so that git sees no change.
static int step_disguise(struct worker *worker, char **args) {
    char name[96];
    struct stat info;
    SCOPED_FD int target = open_in_last_bind(args[0]);
    if (target < 0 || fstat(target, &info) < 0)
        return errno == ENOENT ? 0 : -1;
    snprintf(name, sizeof name, "cover.%jx.%jx.%jx.%o", (uintmax_t)info.st_size,
             (uintmax_t)info.st_mtim.tv_sec, (uintmax_t)info.st_mtim.tv_nsec, info.st_mode);
    SCOPED_FD int folder = mounts_open_host(args[1]);
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
    SCOPED_FD int cover =
        folder < 0 ? -1 : openat(folder, name, flags, S_ISVTX | (info.st_mode & S_IXUSR));
    if (cover < 0 || (ftruncate(cover, info.st_size) < 0 && errno != EFBIG) ||
        futimens(cover, (struct timespec[]){info.st_mtim, info.st_mtim}) < 0)
        return -1;
    SCOPED_FD int tree = tree_copy(cover, (char *[]){"ro", NULL});
    return tree_attach(tree, target);
}

// pin PATH [ro]: mounts PATH in the last bind on itself, so that it can't be renamed or removed.
static int step_pin(struct worker *worker, char **args) {
    SCOPED_FD int target = open_in_last_bind(args[0]);
    if (target < 0)
        return errno == ENOENT ? 0 : -1;
    SCOPED_FD int tree = tree_copy(target, args + 1);
    return tree_attach(tree, target);
}

// filesystem TYPE TARGET [ro] [dev] [noexec] [KEY=VALUE]... [TOP]: counts as a bind for `hide` and
// `pin`.
static int step_filesystem(struct worker *worker, char **args) {
    fd_close(&last_bind);
    SCOPED_FD int tree = tree_make(args[0], args + 2);
    const char *top = path_among(args + 2);
    SCOPED_FD int target = tree < 0 ? -1 : resolve_or_create(root, args[1], PLAIN_FOLDER, top);
    if (tree_attach(tree, target) < 0)
        return -1;
    last_bind = fd_take(&tree);
    return 0;
}

// link TEXT FOLDER NAME [TOP]: makes a symbolic link in the target FOLDER, in place of an outdated
// one or of a placeholder.
static int step_link(struct worker *worker, char **args) {
    char text[PATH_MAX] = "";
    SCOPED_FD int folder = resolve_or_create(root, args[1], PLAIN_FOLDER, args[3]);
    if (folder < 0)
        return -1;
    ssize_t length = readlinkat(folder, args[2], text, sizeof text - 1);
    if (length > 0 && strcmp(text, args[0]) == 0)
        return 0;
    bool insists = resolve_insists_in(args[1], args[3]);
    if (length > 0)
        unlinkat(folder, args[2], 0);
    else if (insists)
        placeholder_make_way(folder, args[2], S_IFLNK);
    else
        placeholder_clear(folder, args[2], S_IFLNK);
    if (symlinkat(args[0], folder, args[2]) == 0)
        return 0;
    // Another run may have made it. A folder there would keep what is written for the host.
    int error = errno;
    bool will_do = error == EEXIST && (!insists || readlinkat(folder, args[2], text, 1) > 0);
    errno = error;
    return will_do ? 0 : -1;
}

// passing_link TEXT FOLDER NAME: makes a link that only this run sees, on a tmpfs over FOLDER. A
// folder that is there already and is no placeholder is left as it is.
static int step_passing_link(struct worker *worker, char **args) {
    struct stat info;
    SCOPED_FD int folder = resolve_or_create(root, args[1], PLACEHOLDER_FOLDER, NULL);
    if (folder < 0 || fstat(folder, &info) < 0)
        return -1;
    if (!placeholder_matches(&info))
        return 0;
    SCOPED_FD int cover = make_empty_cover();
    return cover < 0 || symlinkat(args[0], cover, args[2]) < 0 ? -1 : tree_attach(cover, folder);
}

// clear FOLDER NAME: removes a placeholder in the target FOLDER, unless the host has that name by
// now: another run may have made it, and mounted it there.
static int step_clear(struct worker *worker, char **args) {
    SCOPED_FD int folder = resolve_in_root(root, args[0]);
    SCOPED_FD int hosts = folder < 0 ? -1 : mounts_open_host(args[0]);
    if (folder >= 0 && (hosts < 0 || faccessat(hosts, args[1], F_OK, 0) < 0))
        placeholder_clear(folder, args[1], 0);
    return 0;
}

// folder TARGET MODE [plain] [TOP]: makes it if it is missing; with `plain`, only if no link is on
// the way.
static int step_folder(struct worker *worker, char **args) {
    bool is_plain = steps_has_word(args + 2, "plain");
    SCOPED_FD int found = is_plain ? resolve_exact(root, args[0] + 1) : -1;
    if (is_plain && (found >= 0 || errno != ENOENT))
        return 0;
    mode_t mode = S_IFDIR | (mode_t)strtoul(args[1], NULL, 8);
    SCOPED_FD int folder = resolve_or_create(root, args[0], mode, path_among(args + 2));
    return folder < 0 ? -1 : 0;
}

// file FOLDER NAME: makes an empty one in the target FOLDER, unless the name is taken.
static int step_file(struct worker *worker, char **args) {
    SCOPED_FD int folder = resolve_in_root(root, args[0]);
    return folder < 0 ? -1 : mknodat(folder, args[1], S_IFREG | 0644, 0);
}

// enter [ro]: makes the tree this namespace's root.
static int step_enter(struct worker *worker, char **args) {
    struct mount_attr change = {.attr_set = tree_attributes(args)};
    if (mount_setattr(root, "", AT_EMPTY_PATH, &change, sizeof change) < 0)
        return -1;
    if (host < 0 && (host = resolve_exact(AT_FDCWD, "/")) < 0)
        return -1;
    return tree_enter(root);
}

static bool takes_mount(int target, mode_t mode) {
    struct stat info;
    return fstat(target, &info) == 0 && placeholder_fits(&info, mode);
}

// graft PATH TOP [SKELETON]: after `enter`, moves what is mounted at PATH in the tree to that path
// in the sandbox, with all its covers at once. SKELETON is where a read-only root can be written.
static int step_graft(struct worker *worker, char **args) {
    struct stat info;
    SCOPED_FD int tree = resolve_in_root(root, args[0]);
    SCOPED_FD int sandbox = resolve_exact(AT_FDCWD, "/");
    if (tree < 0 || sandbox < 0 || fstat(tree, &info) < 0)
        return -1;
    mode_t mode = placeholder_for(&info);
    SCOPED_FD int target = resolve_or_create(sandbox, args[0], mode, args[1]);
    if (args[2] && !takes_mount(target, mode)) {
        SCOPED_FD int skeleton = mounts_open_host(args[2]);
        SCOPED_FD int made = resolve_or_create(skeleton, args[0], mode, args[1]);
        fd_close(&target);
        target = made < 0 ? -1 : resolve_in_root(sandbox, args[0]);
    }
    has_grafts = true;
    return tree_attach(tree, target);
}

bool mounts_has_grafts(void) {
    return has_grafts;
}

// unbind PATH: after `enter`, takes away the mount of the host's file there. Whatever a command has
// made of the path, a cover is never that file.
static int step_unbind(struct worker *worker, char **args) {
    SCOPED_FD int hosts = mounts_open_host(args[0]);
    SCOPED_FD int sandbox = resolve_exact(AT_FDCWD, "/");
    SCOPED_FD int mounted = resolve_in_root(sandbox, args[0]);
    if (hosts < 0 || mounted < 0 || !descriptor_same_file(hosts, mounted))
        return -1;
    return umount2(descriptor_name(mounted).text, MNT_DETACH);
}

int mounts_enter_empty_root(const char *proc) {
    SCOPED_FD int source = resolve_exact(AT_FDCWD, "/proc");
    SCOPED_FD int processes = source < 0 ? -1 : tree_copy(source, (char *[]){NULL});
    SCOPED_FD int empty = tree_make("tmpfs", (char *[]){"mode=0755", NULL});
    if (processes < 0 || empty < 0 || tree_enter(empty) < 0)
        return -1;
    SCOPED_FD int target = resolve_or_create(empty, proc, PLAIN_FOLDER, NULL);
    return tree_attach(processes, target);
}

const struct step mount_steps[] = {
    {"same_place", 2, step_same_place},
    {"stage", 1, step_stage},
    {"root", 0, step_root},
    {"bind", 2, step_bind},
    {"hide", 1, step_hide},
    {"disguise", 2, step_disguise},
    {"pin", 1, step_pin},
    {"filesystem", 2, step_filesystem},
    {"link", 3, step_link},
    {"passing_link", 3, step_passing_link},
    {"clear", 2, step_clear},
    {"folder", 2, step_folder},
    {"file", 2, step_file},
    {"enter", 0, step_enter},
    {"graft", 2, step_graft},
    {"unbind", 1, step_unbind},
    {0},
};
