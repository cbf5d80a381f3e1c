// Opens that may write or make a file.

#include "broker/caller.h"
#include "broker/git_locks.h"
#include "broker/guard.h"
#include "broker/hard_links.h"
#include "broker/id_bits.h"
#include "broker/operations.h"
#include "broker/powers.h"
#include "broker/questions.h"
#include "broker/twin.h"
#include "broker/walk.h"
#include "broker/write_lock.h"
#include "exec/fd.h"
#include "linux/descriptors.h"

#include <errno.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_regular(int file) {
    struct stat info;
    return fstat(file, &info) == 0 && S_ISREG(info.st_mode);
}

static long give(const struct call *call, int file) {
    if (file < 0)
        return -errno;
    write_lock_release();
    return call_give_descriptor(call, file, call->flags & O_CLOEXEC);
}

// A caller with no room for another descriptor has made no file.
static long give_new(const struct call *call, struct entry *entry, int file) {
    long result = give(call, file);
    if (file >= 0 && result == -EMFILE)
        twin_take_back(entry, file);
    return result;
}

// Nor has it emptied one, so that comes last, unless a copy has had to take the file's place.
static long give_existing(const struct call *call, int found, int more_flags) {
    int flags = (int)call->flags & ~(O_NOFOLLOW | O_CREAT);
    bool writes = (flags & O_ACCMODE) == O_WRONLY || (flags & O_ACCMODE) == O_RDWR;
    int later = writes ? flags & O_TRUNC : 0;
    SCOPED_FD int file =
        open(descriptor_name(found).text, (flags & ~later) | more_flags | O_CLOEXEC);
    if (file >= 0 && more_flags && fcntl(file, F_SETFL, flags) < 0)
        return -errno;
    if (file >= 0 && (flags & O_ACCMODE) != O_RDONLY && id_bits_drop(file) < 0)
        return -errno;
    long result = give(call, file);
    return result >= 0 && later && ftruncate(file, 0) < 0 ? -errno : result;
}

// An open waits for whoever has a lease on the file, and that may be a caller of this broker's.
static long reopen(struct call *call, int found) {
    long result = give_existing(call, found, O_NONBLOCK);
    if (result != -EWOULDBLOCK || call->flags & O_NONBLOCK)
        return result;
    write_lock_release();
    if ((result = powers_fork(call)) == 0)
        powers_finish(call, give_existing(call, found, 0));
    return result;
}

static long open_nameless(struct call *call, struct entry *entry) {
    if (!entry_is_brokered(entry) || !S_ISDIR(entry->mode))
        return guard_pass_on(entry);
    if (twin_open_file(entry) < 0 || caller_take_umask(call) < 0)
        return -errno;
    SCOPED_FD int file = openat(entry->twin, ".", (int)call->flags | O_CLOEXEC, call->mode);
    return give(call, file);
}

// Left to the kernel, O_CREAT would fail if the file were gone by then. It is opened on the
// read-only mount, as any other for reading.
static long open_for_reading(struct call *call, const struct entry *entry) {
    if (!entry_is_brokered(entry) || !S_ISREG(entry->mode) ||
        guard_matches(entry->path, RULES_FILE))
        return CALL_CONTINUE;
    SCOPED_FD int file = entry_open(entry);
    return is_regular(file) ? reopen(call, file) : -ENTRY_CHANGED;
}

// The kernel opens a FIFO for writing on a read-only mount too.
static long open_fifo(struct call *call, const struct entry *entry) {
    bool is_closed = entry_is_brokered(entry) ? guard_matches(entry->path, RULES_FILE)
                                              : entry->zone && entry->zone->kind == ZONE_SHOWN;
    if (!is_closed || entry->form != ENTRY_NAME || (call->flags & O_ACCMODE) == O_RDONLY)
        return CALL_CONTINUE;
    return questions_ask(call, &(struct question){"change", entry->path, "file"}, -EACCES);
}

static long open_existing(struct call *call, struct entry *entry) {
    if (S_ISFIFO(entry->mode))
        return open_fifo(call, entry);
    // The kernel refuses folders by itself.
    if (!S_ISREG(entry->mode) && !(S_ISLNK(entry->mode) && !(call->flags & O_NOFOLLOW)))
        return CALL_CONTINUE;
    if ((call->flags & O_ACCMODE) == O_RDONLY && !(call->flags & O_TRUNC))
        return open_for_reading(call, entry);
    long refusal = guard_admit(call, entry, GUARD_CHANGE, RULES_FILE);
    if (refusal)
        return refusal;
    if (!is_regular(entry->twin))
        return -ENOENT;
    refusal = hard_links_admit(entry, call->flags & O_TRUNC ? 0 : INT64_MAX);
    return refusal ? refusal : reopen(call, entry->twin);
}

// Somebody else has made the file between the look and the act, and may remove it again.
static long open_latecomer(struct call *call, const struct entry *entry) {
    int flags =
        O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (int)(call->flags & O_ACCMODE);
    struct open_how how = {(unsigned)flags, call->mode & ALLPERMS, RESOLVE_NO_XDEV};
    SCOPED_FD int file = (int)syscall(SYS_openat2, entry->twin, entry->name, &how, sizeof how);
    if (file < 0 && errno != ELOOP && errno != EWOULDBLOCK && errno != ENXIO && errno != EXDEV)
        return -errno;
    return is_regular(file) && hard_links_are_none(file) ? reopen(call, file) : -ENTRY_CHANGED;
}

static long open_new(struct call *call, struct entry *entry) {
    long refusal = guard_admit(call, entry, GUARD_PUT, RULES_FILE);
    if (refusal == CALL_CONTINUE && guard_would_shadow(entry))
        return guard_ask_about_shadow(call, entry);
    if (refusal)
        return refusal;
    if (caller_take_umask(call) < 0)
        return -errno;
    int flags = (int)call->flags | O_EXCL | O_CLOEXEC;
    SCOPED_FD int file = openat(entry->twin, entry->name, flags, call->mode);
    if (file < 0 && errno == EEXIST && !(call->flags & O_EXCL))
        return open_latecomer(call, entry);
    if (file >= 0)
        git_locks_note_new(entry->path, file);
    return give_new(call, entry, file);
}

static bool is_open_share(const struct entry *entry) {
    return entry->zone && entry->zone->kind == ZONE_FREE && entry_is_shared_alone(entry);
}

static long open_shared(struct call *call, const struct entry *entry) {
    SCOPED_FD int file = entry_open(entry);
    long result = is_regular(file) ? powers_fork_as_caller(call) : CALL_CONTINUE;
    if (result == 0)
        powers_finish(call, give_existing(call, file, 0));
    return result;
}

// A file has to exist to be shared, and the kernel would now refuse an exclusive open.
static long open_made(struct call *call, const struct entry *entry) {
    return call->has_new_file && is_open_share(entry) ? open_shared(call, entry) : CALL_CONTINUE;
}

static long open_for_writing(struct call *call) {
    bool creates = call->flags & O_CREAT;
    bool exclusive = creates && call->flags & O_EXCL;
    bool follows = !exclusive && !(call->flags & O_NOFOLLOW);
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (entry_find(&entry, call, 0, follows ? guard_stops_at_link : NULL) < 0)
        return CALL_CONTINUE;
    if ((call->flags & O_TMPFILE) == O_TMPFILE)
        return open_nameless(call, &entry);
    if (entry.slash || call->flags & O_DIRECTORY)
        return CALL_CONTINUE;
    if (entry.is_past_cover && is_open_share(&entry))
        return exclusive && !call->has_new_file ? -EEXIST : open_shared(call, &entry);
    // The kernel would make a file of that name in the stand-in.
    if (entry.is_past_stand_in && entry.is_by_link && !entry_is_brokered(&entry))
        return -ESTALE;
    bool is_missed =
        entry.is_past_stand_in && entry.mode && entry.zone && entry.zone->kind != ZONE_FREE;
    if (is_missed && exclusive)
        return -EEXIST;
    if (is_missed && !S_ISREG(entry.mode) && !S_ISLNK(entry.mode))
        return S_ISDIR(entry.mode) ? -EISDIR : -ESTALE;
    if (entry.mode && exclusive)
        return entry_is_brokered(&entry) ? -EEXIST : open_made(call, &entry);
    if (entry.mode) {
        long result = open_existing(call, &entry);
        bool has_just_gone = result == -ENTRY_CHANGED && S_ISREG(entry.mode);
        return has_just_gone && creates ? open_new(call, &entry) : result;
    }
    if (creates)
        return open_new(call, &entry);
    long refusal = guard_admit(call, &entry, GUARD_CHANGE, RULES_FILE);
    return refusal ? refusal : -ENOENT;
}

// Archives and package managers make files by the thousand, by plain paths. Whatever goes wrong
// here is left for the long way to find out.
static int create_quickly(const struct call *call, struct entry *entry) {
    char text[PATH_MAX];
    if (!(call->flags & O_CREAT) || call->flags & O_DIRECTORY || call->resolve ||
        call_read_text(call, call->paths[0], text, sizeof text) < 0 ||
        entry_guess(entry, call, text) < 0 || !entry_is_brokered(entry) ||
        caller_take_umask(call) < 0)
        return -1;
    return guard_create(entry, (int)call->flags, call->mode);
}

static bool makes_file(const struct call *call) {
    return !(call->flags & O_PATH) &&
           (call->flags & O_CREAT || (call->flags & O_TMPFILE) == O_TMPFILE);
}

long broker_open(struct call *call) {
    if (makes_file(call) && id_bits_are_asked(call))
        return id_bits_create(call);
    if (call->flags & O_PATH || !(call->flags & (O_ACCMODE | O_CREAT | O_TRUNC)))
        return broker_read(call);
    SCOPED_ENTRY struct entry guessed = ENTRY_NONE;
    SCOPED_FD int file = create_quickly(call, &guessed);
    return file >= 0 ? give_new(call, &guessed, file) : open_for_writing(call);
}
