// All that the executor needs from an operating system. src/linux/ implements it.
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

// Forks into the named, NULL-ended namespaces, or into none with NULL. It runs no fork handlers:
// libuv's would close descriptors whose numbers a worker has given to other files.
pid_t platform_fork(char **namespaces);

// These let a worker run beside whoever sends its steps. A client calls the first before it
// connects to a keeper, and a worker calls the second before it reads.
void platform_prepare_channel(int channel);
void platform_await_steps(int channel);

// Runs `child`, which must exec or exit, in a new process. With `at_once` it will do so without
// waiting for anything, and may borrow this process's memory until then.
pid_t platform_spawn(void (*child)(void *), void *argument, bool at_once);

// Closes every descriptor from `first` up.
void platform_close_from(int first);

// Makes this process adopt its orphaned descendants, and keeps them from inspecting it.
int platform_become_supervisor(void);

// Signals every descendant of this process.
void platform_signal_descendants(int signal);

// Whether descendants live on that this process could not adopt, and so can't wait for.
bool platform_has_orphans(void);

// Moves up to `size` bytes from one pipe to another, without blocking.
ssize_t platform_move_pipe(int from, int to, size_t size);

// Writes at most PIPE_BUF bytes, and doesn't block where the system can help it.
ssize_t platform_write_pipe(int pipe, const char *bytes, size_t size);

// Writes some of the bytes to a socket that has polled as writable, without blocking.
ssize_t platform_write_socket(int socket, const char *bytes, size_t size);

// Lets a pipe that carries bulk data hold more of it. Returns whether it now does.
bool platform_widen_pipe(int pipe);

// As poll, for less time than a writer needs to fill a widened pipe.
int platform_poll_briefly(struct pollfd *events, nfds_t count);

// Whether a path exists and has no link on its way. False also if one quick look can't tell.
bool platform_has_no_links(const char *path);

// Opens the other end of a terminal's master.
int platform_open_terminal_peer(int master);
