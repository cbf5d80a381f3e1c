#include "vm/request.h"

#include "linux/descriptors.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int request_describe(struct request *request) {
    int terminal = -1;
    memset(request, 0, sizeof *request);
    for (int stream = 0; stream < 3; stream++) {
        bool is_terminal = isatty(stream);
        request->streams[stream] = is_terminal ? STREAM_TERMINAL : (uint8_t)stream;
        terminal = is_terminal ? stream : terminal;
    }
    // One stream for both keeps their order.
    if (descriptor_same_file(STDOUT_FILENO, STDERR_FILENO))
        request->streams[STREAM_ERROR] = request->streams[STREAM_OUT];
    if (terminal >= 0) {
        // In this order, since pcsh sets the modes and then hands the terminal over.
        request->foreground = tcgetpgrp(terminal) == getpgrp();
        tcgetattr(terminal, &request->modes);
        ioctl(terminal, TIOCGWINSZ, &request->size);
    }
    clock_gettime(CLOCK_REALTIME, &request->now);
    return terminal;
}

int request_send(int connection, const struct request *request, char **words) {
    static struct frame piece;
    size_t size = sizeof *request;
    memcpy(piece.payload, request, size);
    for (; *words; words++) {
        for (size_t i = 0, length = strlen(*words); i <= length; i++) {
            if (size == FRAME_MAX_PAYLOAD) {
                if (frame_send(connection, FRAME_REQUEST, false, piece.payload, size) < 0 ||
                    frame_receive(connection, &piece) < 0)
                    return -1;
                size = 0;
            }
            piece.payload[size++] = (*words)[i];
        }
    }
    return frame_send(connection, FRAME_REQUEST, true, piece.payload, size);
}
