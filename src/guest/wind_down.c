#include "guest/wind_down.h"

#include "exec/clock.h"
#include "exec/fd.h"
#include "linux/process_tree.h"
#include "linux/supervisors.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LEAST_MS = 1000, MAX_NOTED = 4096 };

// A handler may begin by ignoring the next TERM, so these are noted before the first.
static pid_t heeders[MAX_NOTED];
static size_t heeder_count;
static int64_t begun_at;
static bool is_any_saving;

static bool heeds_term(pid_t pid) {
    static const char label[] = "\nSigIgn:";
    char text[4096] = "";
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    SCOPED_FD int file = open(path, O_RDONLY | O_CLOEXEC);
    const char *line = read(file, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;
    return line && !supervisors_has(pid) &&
           !(strtoull(line + strlen(label), NULL, 16) >> (SIGTERM - 1) & 1);
}

static void note_if_heeding(pid_t pid) {
    if (heeds_term(pid) && heeder_count < MAX_NOTED)
        heeders[heeder_count++] = pid;
}

static void note_if_saving(pid_t pid) {
    is_any_saving |= heeds_term(pid);
    for (size_t i = 0; i < heeder_count; i++)
        is_any_saving |= heeders[i] == pid;
}

void wind_down_begin(void) {
    process_tree_visit(note_if_heeding);
    process_tree_signal(SIGTERM, NULL);
    process_tree_signal(SIGCONT, NULL);
    begun_at = now_ms();
}

bool wind_down_is_in_vain(void) {
    if (now_ms() - begun_at < LEAST_MS)
        return false;
    is_any_saving = false;
    process_tree_visit(note_if_saving);
    return !is_any_saving;
}
