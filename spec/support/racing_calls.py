"""Has threads make and remove the same names, and prints each kind of error that a call gave."""

import errno
import itertools
import os
import threading

ROUNDS = 500
numbers = itertools.count()


def open_and_close(path, flags):
    os.close(os.open(path, flags, 0o644))


CALLS = {
    "mkdir": lambda: os.mkdir("d/sub"),
    "rmdir": lambda: os.rmdir("d/sub"),
    "create": lambda: open_and_close("d/file", os.O_WRONLY | os.O_CREAT),
    "write": lambda: open_and_close("d/file", os.O_WRONLY),
    "lock": lambda: open_and_close("d/file", os.O_RDONLY | os.O_CREAT),
    "chmod": lambda: os.chmod("d/file", 0o600),
    "slash": lambda: os.chmod("d/", 0o755),
    "link": lambda: os.link("d/file", "d/second"),
    "rename": lambda: os.rename("d/second", "d/file"),
    "symlink": lambda: os.symlink("file", "d/link"),
    "unlink": lambda: os.unlink("d/link"),
}
CHURN = [
    lambda: os.mkdir("d"),
    lambda: open_and_close("d/file", os.O_WRONLY | os.O_CREAT),
    lambda: os.unlink("d/file"),
    lambda: os.rename("d", "gone%d" % next(numbers)),
]

errors = set()
done = threading.Event()


def attempt(name, call):
    try:
        call()
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.EEXIST):
            errors.add("%s: %s" % (name, errno.errorcode[error.errno]))


def repeat(name):
    while not done.is_set():
        attempt(name, CALLS[name])


threads = [threading.Thread(target=repeat, args=(name,)) for name in CALLS]
for thread in threads:
    thread.start()
for _ in range(ROUNDS):
    for step in CHURN:
        attempt("churn", step)
done.set()
for thread in threads:
    thread.join()
print(sorted(errors))
