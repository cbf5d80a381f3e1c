"""write_attempts.py FOLDER...: tries one way to create, change or remove a file in each folder.

The folder's name says which way. In it, `old.pem` and `box/old.pem` exist and `new.pem` doesn't.
`old.pem` has the attribute `user.old`. With no folder, prints the names of the ways.
"""
import ctypes
import errno
import os
import socket
import sys

libc = ctypes.CDLL(None, use_errno=True)
AT_FDCWD, RENAME_EXCHANGE = -100, 2
OPENAT2, FCHMODAT2 = 437, 452
CREATE = os.O_WRONLY | os.O_CREAT


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "refused")
    return result


def put(path, flags=CREATE, **where):
    os.write(os.open(path, flags, 0o644, **where), b"changed")
    return path


def link_to(target, name="link"):
    os.symlink(target, name)
    return name


def through_proc(path, flags=os.O_RDONLY):
    return f"/proc/self/fd/{os.open(path, flags)}"


def follow_and_link(source, name):
    os.link(source, name, src_dir_fd=os.open(".", os.O_RDONLY))
    return name


def exchange(one, other):
    checked(libc.renameat2(AT_FDCWD, one.encode(), AT_FDCWD, other.encode(), RENAME_EXCHANGE))


def folder_with(folder, name):
    os.makedirs(folder)
    put(f"{folder}/{name}")
    return folder


def openat2(path):
    how = (ctypes.c_uint64 * 3)(os.O_WRONLY | os.O_TRUNC, 0, 0)
    checked(libc.syscall(OPENAT2, AT_FDCWD, path.encode(), how, ctypes.c_size_t(24)))


def beside_descriptor(name):
    put(os.readlink(through_proc(put("plain"), os.O_WRONLY)).replace("plain", name))


WAYS = {
    "create": lambda: put("new.pem"),
    "create-exclusively": lambda: put("new.pem", CREATE | os.O_EXCL),
    "create-for-reading": lambda: os.open("new.pem", os.O_RDONLY | os.O_CREAT),
    "create-deep": lambda: folder_with("a/b/c", "new.pem"),
    "create-by-folder": lambda: put("new.pem", dir_fd=os.open("box", os.O_PATH)),
    "create-by-dots": lambda: put("box/../box/./new.pem"),
    "create-by-proc-cwd": lambda: put("/proc/self/cwd/new.pem"),
    "create-by-proc-root": lambda: put(f"/proc/{os.getpid()}/root{os.getcwd()}/new.pem"),
    "create-by-parents-root": lambda: put(f"/proc/{os.getppid()}/root{os.getcwd()}/new.pem"),
    "create-by-link": lambda: put(link_to("new.pem")),
    "create-beside-descriptor": lambda: beside_descriptor("new.pem"),
    "make-folder": lambda: os.mkdir("new.pem/"),
    "make-fifo": lambda: os.mkfifo("new.pem"),
    "make-node": lambda: os.mknod("new.pem"),
    "make-socket": lambda: socket.socket(socket.AF_UNIX).bind("new.pem"),
    "make-symlink": lambda: link_to(put("plain"), "new.pem"),
    "make-hard-link": lambda: os.link(put("plain"), "new.pem"),
    "name-nameless": lambda: follow_and_link(through_proc(".", os.O_TMPFILE | os.O_RDWR), "new.pem"),
    "rename-to": lambda: os.rename(put("plain"), "new.pem"),
    "append": lambda: put("old.pem", os.O_WRONLY | os.O_APPEND),
    "update": lambda: put("old.pem", os.O_RDWR),
    "truncate": lambda: os.truncate("old.pem", 0),
    "truncate-for-reading": lambda: os.open("old.pem", os.O_RDONLY | os.O_TRUNC),
    "openat2": lambda: openat2("old.pem"),
    "write-by-link": lambda: put(link_to("old.pem")),
    "write-by-folder-link": lambda: put(link_to("box") + "/old.pem"),
    "write-by-hard-link": lambda: put(follow_and_link("old.pem", "plain")),
    "write-by-proc": lambda: put(through_proc("old.pem")),
    "write-by-proc-path": lambda: put(through_proc("old.pem", os.O_PATH)),
    "write-by-proc-link": lambda: put(follow_and_link(through_proc("old.pem"), "plain")),
    "chmod": lambda: os.chmod("old.pem", 0o777),
    "chmod-by-link": lambda: os.chmod(link_to("old.pem"), 0o777),
    "chmod-by-descriptor": lambda: os.fchmod(os.open("old.pem", os.O_RDONLY), 0o777),
    "chmod-by-proc": lambda: os.chmod(through_proc("old.pem", os.O_PATH), 0o777),
    "fchmodat2": lambda: checked(libc.syscall(FCHMODAT2, AT_FDCWD, b"old.pem", 0o777, 0)),
    "touch": lambda: os.utime("old.pem", (1, 1)),
    "touch-by-descriptor": lambda: os.utime(os.open("old.pem", os.O_RDONLY), (1, 1)),
    "set-attribute": lambda: os.setxattr("old.pem", "user.mark", b"on"),
    "remove-attribute": lambda: os.removexattr("old.pem", "user.old"),
    "remove-attribute-unfollowed": lambda: os.removexattr(
        "old.pem", "user.old", follow_symlinks=False
    ),
    "remove-attribute-by-descriptor": lambda: os.removexattr(
        os.open("old.pem", os.O_RDONLY), "user.old"
    ),
    "replace": lambda: os.rename(put("plain"), "old.pem"),
    "exchange-to": lambda: exchange(put("plain"), "old.pem"),
    "exchange-from": lambda: exchange("old.pem", put("plain")),
    "remove": lambda: os.unlink("old.pem"),
    "rename-away": lambda: os.rename("old.pem", "plain"),
    "rename-parent": lambda: os.rename("box", "moved"),
    "exchange-parent": lambda: exchange(folder_with("other", "plain"), "box"),
    "move-into-spared": lambda: os.rename("box", "node_modules"),
    "move-out-of-spared": lambda: os.rename(folder_with("node_modules/a", "new.pem"), "a"),
    "rename-spared": lambda: os.rename(folder_with("node_modules", "new.pem"), "a"),
}

if len(sys.argv) == 1:
    print(*WAYS, sep="\n")
for folder in sys.argv[1:]:
    os.chdir(folder)
    try:
        WAYS[os.path.basename(folder)]()
        print(os.path.basename(folder), "done")
    except OSError as error:
        refused = error.errno in (errno.EACCES, errno.ENOSYS)
        print(os.path.basename(folder), "refused" if refused else error)
