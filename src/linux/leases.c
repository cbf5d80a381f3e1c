// A lease is a file that lists targets, under a shared lock that ends with the supervisor. Runs
// with the same targets share one, so most starts write nothing. A sweep locks the whole folder.

#include "linux/leases.h"

#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/mounts.h"
#include "linux/placeholder.h"
#include "match/path.h"

#include <argz.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

// Each is ended by NUL. In a file, the first is the format's version.
struct words {
    char *text;
    size_t size;
};

static char own_name[24];

static void name_own(struct words words) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325); // FNV-1a
    for (size_t i = 0; i < words.size; i++)
        hash = (hash ^ (unsigned char)words.text[i]) * UINT64_C(0x100000001b3);
    snprintf(own_name, sizeof own_name, "%jx", (uintmax_t)hash);
}

static int open_lease(int folder, struct words words) {
    struct stat info;
    SCOPED_FD int file = openat(folder, own_name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || flock(file, LOCK_SH) < 0 || fstat(file, &info) < 0 ||
        ((size_t)info.st_size != words.size && fd_write_all(file, words.text, words.size) < 0))
        return -1;
    return fd_take(&file);
}

static int open_folder(const char *path) {
    SCOPED_FD int found = mounts_open_host(path);
    return openat(found, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

// lease FOLDER VERSION [TARGET [=TEXT]]...: keeps these, and the folders above them, from being
// swept. One with a text is a link. It takes the place of this run's last lease.
static int step_lease(struct worker *worker, char **args) {
    struct words words;
    SCOPED_FD int folder = open_folder(args[0]);
    if (folder < 0 || flock(folder, LOCK_SH) < 0 ||
        argz_create(args + 1, &words.text, &words.size) != 0)
        return 0;
    name_own(words);
    fd_close(&worker->lease);
    worker->lease = open_lease(folder, words);
    // On a full disk the run goes on, and keeps all sweeps off instead.
    if (worker->lease < 0)
        worker->lease = fd_take(&folder);
    free(words.text);
    return 0;
}

static bool append_file(struct words *words, int file, const char *version) {
    struct stat info;
    char *text = fstat(file, &info) == 0 ? calloc((size_t)info.st_size + 1, 1) : NULL;
    bool is_read = text && fd_read_all(file, text, (size_t)info.st_size) == 0 &&
                   strcmp(text, version) == 0 &&
                   argz_append(&words->text, &words->size, text, (size_t)info.st_size + 1) == 0;
    free(text);
    return is_read;
}

static bool leads_to_any(const char *path, struct words targets) {
    for (char *target = NULL; (target = argz_next(targets.text, targets.size, target));)
        if (path_within(target, path))
            return true;
    return false;
}

// Elsewhere a link may be the image's, or the host's own beneath a layer.
static bool is_in_any(int folder, const char *path, char **tops) {
    for (; *tops; tops++) {
        SCOPED_FD int top = mounts_open_target(*tops);
        if (path_within(path, *tops) && top >= 0 && descriptor_same_mount(top, folder))
            return true;
    }
    return false;
}

static bool has_text(int folder, const char *name, const char *wanted) {
    char text[PATH_MAX] = "";
    return readlinkat(folder, name, text, sizeof text - 1) > 0 && strcmp(text, wanted) == 0;
}

// Returns whether it is a link that stays: the host still has the same, or a share covers it.
static bool clear(char *path, const char *text, char **tops, bool is_leased) {
    char *name = strrchr(path, '/');
    *name++ = '\0';
    SCOPED_FD int above = mounts_open_target(path[0] ? path : "/");
    SCOPED_FD int hosts = mounts_open_host(path[0] ? path : "/");
    if (above < 0)
        return false;
    if (hosts >= 0 && descriptor_same_file(above, hosts))
        return text != NULL;
    if (text && has_text(above, name, text) && is_in_any(above, path, tops)) {
        if (has_text(hosts, name, text))
            return true;
        unlinkat(above, name, 0);
    }
    if (!is_leased)
        placeholder_clear(above, name, 0);
    return false;
}

static const char *text_of_link(struct words words, const char *path) {
    const char *next = argz_next(words.text, words.size, path);
    return next && next[0] == '=' ? next + 1 : NULL;
}

// An outdated link would send this run to the wrong file, so no lease keeps one.
static void clear_leased_links(struct words leased, char **tops) {
    char copy[PATH_MAX];
    for (char *path = NULL; (path = argz_next(leased.text, leased.size, path));) {
        const char *text = text_of_link(leased, path);
        if (text && path[0] == '/' && memccpy(copy, path, '\0', sizeof copy))
            clear(copy, text, tops, true);
    }
}

// Returns whether a later sweep must look at them again.
static bool clear_all(struct words ended, struct words leased, char **tops) {
    bool has_more = false;
    for (char *path = argz_next(ended.text, ended.size, NULL), *next; path; path = next) {
        next = argz_next(ended.text, ended.size, path);
        const char *text = text_of_link(ended, path);
        bool stays = false;
        for (; !stays && path[0] == '/' && !leads_to_any(path, leased); text = NULL)
            stays = clear(path, text, tops, false);
        has_more |= stays;
    }
    return has_more;
}

static bool has_other_leases(DIR *listing) {
    for (struct dirent *entry; (entry = fd_next_entry(listing));)
        if (strcmp(entry->d_name, own_name) != 0)
            return true;
    return false;
}

// Gives the targets of the leases that are held, and their names. Returns whether it has all.
static bool read_live(DIR *listing, const char *version, struct words *leased) {
    rewinddir(listing);
    for (struct dirent *entry; (entry = fd_next_entry(listing));) {
        SCOPED_FD int file = openat(dirfd(listing), entry->d_name, O_RDWR | O_CLOEXEC);
        if (flock(file, LOCK_EX | LOCK_NB) < 0 &&
            (!append_file(leased, file, version) ||
             argz_add(&leased->text, &leased->size, entry->d_name) != 0))
            return false;
    }
    return true;
}

static void clear_ended(DIR *listing, const char *version, struct words leased, char **tops) {
    rewinddir(listing);
    for (struct dirent *entry; (entry = fd_next_entry(listing));) {
        struct words ended = {0};
        SCOPED_FD int file = openat(dirfd(listing), entry->d_name, O_RDWR | O_CLOEXEC);
        if (!leads_to_any(entry->d_name, leased) &&
            !(append_file(&ended, file, version) && clear_all(ended, leased, tops)))
            unlinkat(dirfd(listing), entry->d_name, 0);
        free(ended.text);
    }
}

// sweep FOLDER VERSION [TOP]...: removes the placeholders that only ended leases needed, and any
// lease's links beneath a TOP once the host's has changed. What a command wrote there stays.
static int step_sweep(struct worker *worker, char **args) {
    struct words leased = {0};
    SCOPED_FD int folder = mounts_open_host(args[0]);
    DIR *listing = fd_list(folder, ".");
    if (!listing)
        return 0;
    if (has_other_leases(listing) && flock(dirfd(listing), LOCK_EX | LOCK_NB) == 0 &&
        read_live(listing, args[1], &leased)) {
        clear_leased_links(leased, args + 2);
        clear_ended(listing, args[1], leased, args + 2);
    }
    free(leased.text);
    closedir(listing);
    return 0;
}

const struct step lease_steps[] = {
    {"lease", 2, step_lease},
    {"sweep", 2, step_sweep},
    {0},
};
