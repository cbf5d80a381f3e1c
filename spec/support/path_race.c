// path-race ROUNDS ALLOWED PROTECTED: writes, changes, replaces and removes the file at one path,
// while a second thread keeps swapping that path for another of the same length. Prints how many
// opens succeeded and how many were refused.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static volatile char path[PATH_MAX];

static void *swap_for_ever(void *argument) {
    char **choices = argument;
    for (unsigned turn = 0;; turn++)
        for (size_t i = 0; choices[turn % 2][i]; i++)
            path[i] = choices[turn % 2][i];
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t swapper;
    const char *shared = (const char *)path;
    long opened = 0;
    long refused = 0;
    if (argc != 4 || strlen(argv[2]) != strlen(argv[3]) ||
        pthread_create(&swapper, NULL, swap_for_ever, argv + 2) != 0)
        return 2;
    for (long left = strtol(argv[1], NULL, 10); left > 0 || !opened; left--) {
        int file = open(shared, O_WRONLY | O_CREAT | O_APPEND, 0644);
        opened += file >= 0 && write(file, "raced", 5) == 5;
        refused += file < 0 && errno == EACCES;
        close(file);
        chmod(shared, 0600);
        if (link(shared, "spare") == 0)
            rename("spare", shared);
        unlink("spare");
        unlink(shared);
    }
    printf("%ld %ld\n", opened, refused);
    return 0;
}
