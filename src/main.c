#include "bind/interpreter.h"
#include "bind/patient_io.h"
#include "exec/worker.h"
#include "parts.h"

#include <fcntl.h>
#include <signal.h>

enum { PCSH_FAILED = 125 };

int main(int argc, char **argv) {
    if (argc < 1)
        return PCSH_FAILED;
    parts_run_helper(argc, argv);
    // If a standard stream is closed, the next file that is opened would take its place.
    for (int stream = 0; stream < 3; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) != stream)
            return PCSH_FAILED;
    if (patient_io_install() < 0)
        return PCSH_FAILED;
    signal(SIGCHLD, SIG_DFL);
    worker_note_arguments(argc, argv);
    int status = interpreter_run("pcsh.cli.main", argc - 1, argv + 1);
    return status < 0 ? PCSH_FAILED : status;
}
