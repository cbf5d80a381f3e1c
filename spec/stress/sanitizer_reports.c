// Linked into pcsh by scripts/sanitize. A worker or a keeper has no stderr, no environment and no
// path to the host, so reports go to a file that each process maps when it starts. A mapping
// outlasts forks, new namespaces and the closing of descriptors.
#include <fcntl.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef REPORTS_FILE
#define REPORTS_FILE "reports"
#endif

enum { FILE_SIZE = 1 << 20 };

static struct reports {
    atomic_size_t used;
    char text[FILE_SIZE - sizeof(atomic_size_t)];
} *reports = MAP_FAILED;

__attribute__((constructor)) static void map_reports(void) {
    int file = open(REPORTS_FILE, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return;
    reports = mmap(NULL, sizeof *reports, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void __sanitizer_on_print(const char *text) {
    for (; reports != MAP_FAILED && *text; text++) {
        size_t place = atomic_fetch_add(&reports->used, 1);
        if (place < sizeof reports->text)
            reports->text[place] = *text;
    }
}

// pcsh leaves its memory to the kernel when it exits, so leaks are not looked for.
const char *__asan_default_options(void) {
    return "detect_leaks=0:handle_abort=1:handle_sigill=1";
}

const char *__ubsan_default_options(void) {
    return "print_stacktrace=1";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
