// Small helpers for file descriptors.
#pragma once

#include <dirent.h>
#include <stddef.h>

// Closes the descriptor when its scope ends. Never use it where a Lua error can be raised.
#define SCOPED_FD __attribute__((cleanup(fd_close)))

// Closes *fd unless it is -1, and sets it to -1. Keeps errno.
void fd_close(int *fd);

// Hands *fd to the caller, and sets it to -1.
int fd_take(int *fd);

// Opens NAME in `parent` for readdir, unless it is a link.
DIR *fd_list(int parent, const char *name);

// As readdir, without "." and "..". At the end, errno is 0.
struct dirent *fd_next_entry(DIR *listing);

// Makes a pipe that closes on exec.
int fd_pipe(int ends[2]);

int fd_set_nonblocking(int fd);

// Waits for room where the descriptor doesn't block by itself.
int fd_write_all(int fd, const void *data, size_t size);

// Fails with ECONNRESET if the stream ends first.
int fd_read_all(int fd, void *data, size_t size);

// How many bytes can be read now.
size_t fd_available(int fd);
