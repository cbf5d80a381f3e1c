// Feeds any bytes to the line from a guest. They pass through the hub beside QEMU to the workers of
// two runs, whose writes, signals and ends are only noted here.
#include "exec/fd.h"
#include "guest/hub.h"

#include <assert.h>
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { HEADER = sizeof(struct frame_header), RUNS = 2, TERMINAL_FD = 1000, LONGEST = 64 * 1024 };

// The bits of an input's first byte.
enum { HAS_TERMINAL = 1, READER_GONE = 2, DISK_FULL = 4, PADDED = 8, BYTE_MORE = 16 };

static int options;
static jmp_buf ending;

// What one frame made a worker do.
static struct deeds {
    int writes, descriptor;
    const void *data;
    size_t size;
    int signal;
    bool has_ended;
} done;

static int note_write(int descriptor, const void *data, size_t size) {
    done = (struct deeds){done.writes + 1, descriptor, data, size, done.signal, false};
    errno = descriptor < 0 ? EBADF : options & READER_GONE ? EPIPE : ENOSPC;
    return descriptor < 0 || options & (READER_GONE | DISK_FULL) ? -1 : 0;
}

static int note_signal(pid_t pid, int number) {
    assert(pid == getpid());
    done.signal = number;
    return 0;
}

_Noreturn static void note_end(int status) {
    assert(status >= 0 && status <= UINT8_MAX);
    done.has_ended = true;
    longjmp(ending, 1);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-suspicious-include)
#define fd_write_all note_write
#define kill note_signal
#define _exit note_end
#define prctl(...) (void)0
#include "vm/attach.c"
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-suspicious-include)

int vm_connect(const char *folder) {
    abort();
}

static bool is_stop(int number) {
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static void check_deeds(const struct attachment *run, const struct frame_header *sent,
                        const uint8_t *payload) {
    const int streams[] = {STDOUT_FILENO, STDERR_FILENO, run->terminal};
    bool is_output =
        sent->kind == FRAME_DATA && sent->value >= STREAM_OUT && sent->value <= STREAM_TERMINAL;
    assert(done.writes == is_output);
    if (is_output) {
        assert(done.descriptor == streams[sent->value - STREAM_OUT]);
        assert(done.size == sent->size && memcmp(done.data, payload, done.size) == 0);
    }
    bool is_last = sent->kind == FRAME_EXITED || sent->kind == FRAME_CLOSE;
    assert(done.has_ended ? is_last || (is_output && options & READER_GONE) : !is_last);
    // With no terminal, nobody would wake a worker that had stopped.
    if (is_stop(done.signal))
        assert(sent->kind == FRAME_STOPPED && run->terminal >= 0);
    else if (done.signal)
        assert(done.has_ended && done.signal != SIGSTOP);
    // Keys are read only in the foreground, and never as plain input.
    assert(!run->may_read[STREAM_IN] || run->terminal < 0);
}

// Returns whether the run goes on.
static bool take(struct attachment *run, const struct frame_header *sent, const uint8_t *payload) {
    static struct worker worker;
    done = (struct deeds){0};
    if (setjmp(ending) == 0 && take_frame(run, &worker) < 0) {
        assert(errno > 0 && errno <= EHWPOISON);
        assert(memchr(worker.detail, '\0', sizeof worker.detail));
        check_deeds(run, sent, payload);
        return false;
    }
    check_deeds(run, sent, payload);
    assert(sent->kind == FRAME_DATA || sent->kind == FRAME_TAKEN || sent->kind == FRAME_STOPPED ||
           done.has_ended);
    return !done.has_ended;
}

static void make_pair(int type, int ends[2]) {
    if (socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends) < 0)
        abort();
}

// A frame must reach the run that it names, and no other.
static void follow(struct attachment runs[RUNS], const struct frame_header *sent,
                   const uint8_t *payload) {
    for (uint32_t i = 0; i < RUNS; i++) {
        if (runs[i].connection < 0)
            continue;
        char byte;
        bool is_named = sent->run == i + 1 && sent->kind != FRAME_READY && sent->kind != FRAME_STOP;
        ssize_t waiting = recv(runs[i].connection, &byte, 1, MSG_PEEK);
        // A close with replies unread is reported ahead of the last frame.
        if (waiting < 0 && errno == ECONNRESET)
            waiting = recv(runs[i].connection, &byte, 1, MSG_PEEK);
        assert((waiting > 0) == is_named);
        assert((waiting < 0 && errno == EAGAIN) == !is_named);
        if (is_named && !take(&runs[i], sent, payload))
            fd_close(&runs[i].connection);
    }
}

// Returns how many bytes there are once the last frame is as long as it says.
static size_t padded_size(const uint8_t *bytes, size_t size) {
    size_t end = 0;
    while (end + HEADER <= size) {
        struct frame_header header;
        memcpy(&header, bytes + end, HEADER);
        end += HEADER + (size_t)header.size;
    }
    return end > size && end <= LONGEST ? end : size;
}

static void send_on_line(const uint8_t *bytes, size_t size) {
    static struct hub hub;
    struct attachment runs[RUNS];
    int line[2], ends[2];
    make_pair(SOCK_STREAM, line);
    if (write(line[1], bytes, size) != (ssize_t)size || shutdown(line[1], SHUT_WR) < 0)
        abort();
    hub = (struct hub){.line = line[0]};
    for (int i = 0; i < RUNS; i++) {
        make_pair(SOCK_SEQPACKET, ends);
        hub_add(&hub, ends[0]);
        runs[i] = (struct attachment){.connection = ends[1], .terminal = -1};
        if (options & HAS_TERMINAL) {
            runs[i].terminal = TERMINAL_FD;
            runs[i].request.streams[STREAM_IN] = STREAM_TERMINAL;
        }
    }
    for (size_t at = 0;;) {
        struct frame_header sent = {0};
        struct pollfd others[2] = {{.fd = -1}, {.fd = -1}};
        if (size - at >= HEADER)
            memcpy(&sent, bytes + at, HEADER);
        bool is_whole = sent.size <= FRAME_MAX_PAYLOAD && size - at >= HEADER + sent.size;
        int result = hub_turn(&hub, others, -1);
        assert((result == 0) == is_whole);
        if (!is_whole)
            break;
        follow(runs, &sent, bytes + at + HEADER);
        at += HEADER + sent.size;
    }
    for (size_t i = 0; i < hub.count; i++)
        fd_close(&hub.runs[i].connection);
    for (int i = 0; i < RUNS; i++)
        fd_close(&runs[i].connection);
    close(line[0]);
    close(line[1]);
}

// The hub is as confined as QEMU, and trusted as little: a packet must be as long as it says.
static void send_as_packet(const uint8_t *bytes, size_t size) {
    struct frame_header sent = {0};
    int ends[2];
    make_pair(SOCK_SEQPACKET, ends);
    if (write(ends[0], bytes, size) != (ssize_t)size)
        abort();
    memcpy(&sent, bytes, size < HEADER ? size : HEADER);
    bool is_whole = sent.size <= FRAME_MAX_PAYLOAD && size == HEADER + sent.size;
    int result = frame_receive(ends[1], &frame);
    assert((result == 0) == is_whole);
    close(ends[0]);
    close(ends[1]);
}

// Padding lets a short input stand for a frame at the limit of its size, or past it.
int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    static uint8_t bytes[LONGEST + 1];
    if (size == 0 || size > LONGEST)
        return 0;
    options = input[0];
    size_t given = size - 1, total = options & PADDED ? padded_size(input + 1, given) : given;
    total += options & BYTE_MORE ? 1 : 0;
    memcpy(bytes, input + 1, given);
    memset(bytes + given, 'x', total - given);
    send_on_line(bytes, total);
    send_as_packet(bytes, total);
    return 0;
}
