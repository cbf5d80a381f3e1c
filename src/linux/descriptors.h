// This process's own descriptors, with what only Linux tells of them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <sys/un.h>

struct descriptor_name {
    char text[32];
};

// A path that leads to the very file, whatever has become of its own name.
struct descriptor_name descriptor_name(int fd);

// The file's present path.
int descriptor_path(int fd, char *path, size_t room);

// A socket's path is short, and a home folder's need not be.
struct sockaddr_un descriptor_socket_in(int folder, const char *name);

// Returns a socket of that type that listens there, in place of whatever had the name.
int descriptor_listen_in(int folder, const char *name, int type);

bool descriptor_same_file(int one, int other);
bool descriptor_same_mount(int one, int other);

// Whether anybody has the file open for writing. It must be open for reading, and the user's.
bool descriptor_has_writer(int file);

// Fills an empty file with that many bytes of another, and keeps the holes.
int descriptor_copy(int to, int from, off_t size);
