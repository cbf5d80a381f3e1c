#include "bind/interpreter.h"
#include "bind/patient_io.h"
#include "exec/terminal.h"
#include "exec/worker.h"
#include "parts.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>

enum { PCSH_FAILED = 125 };

static int prepare_stream(int stream) {
    int flags = fcntl(stream, F_GETFL);
    // If it is closed, the next file that is opened would take its place.
    if (flags < 0)
        return open("/dev/null", O_RDWR) == stream ? 0 : -1;
    return flags & O_NONBLOCK ? patient_io_take_over(stream) : 0;
}

int main(int argc, char **argv) {
    if (argc < 1)
        return PCSH_FAILED;
    parts_run_helper(argc, argv);
    for (int stream = 0; stream < 3; stream++)
        if (prepare_stream(stream) < 0)
            return PCSH_FAILED;
    signal(SIGCHLD, SIG_DFL);
    atexit(terminal_abandon);
    worker_note_arguments(argc, argv);
    int status = interpreter_run("pcsh.cli.main", argc - 1, argv + 1);
    return status < 0 ? PCSH_FAILED : status;
}
