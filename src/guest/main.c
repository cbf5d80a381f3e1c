#include "guest/program.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc > 2 && (strcmp(argv[1], "stay") == 0 || strcmp(argv[1], "detach") == 0))
        return outside_main(argv + 2, strcmp(argv[1], "detach") == 0);
    if (getpid() == 1)
        init_main();
    fputs("pcsh-guest: only pcsh starts this program\n", stderr);
    return 1;
}
