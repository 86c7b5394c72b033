// Notes and the progress bar, which share standard error.
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#include "host/cli/command.h"

enum { BAR_WIDTH = 30 };

static bool bar_is_shown;

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void clear_bar(void) {
    if (bar_is_shown) {
        fputs("\r\033[K", stderr);
    }
    bar_is_shown = false;
}

void complain(const char *message) {
    clear_bar();
    fputs("rowbin: ", stderr);
    rb_print_text(stderr, rb_span_of(message));
    fputc('\n', stderr);
}

void note(const command_line *line, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!line->quiet) {
        complain(message);
    }
}

static void pass_on_note(void *line, const char *message) { note(line, "%s", message); }

static bool shows_progress(const command_line *line) {
    return !line->quiet && isatty(STDERR_FILENO);
}

// Counts are shown in units of `scale`. Work that is soon over shows no bar.
static void draw_bar(const char *verb, const char *unit, double scale, int64_t done,
                     int64_t total) {
    static double next_drawing;
    double now = seconds_now();
    if (done == 0) {
        next_drawing = now + 0.5;
    } else if (now >= next_drawing) {
        next_drawing = now + 0.1;
        bar_is_shown = true;
        fprintf(stderr, "\r\033[K%s %.0f %s", verb, (double)done / scale, unit);
        if (total >= done) {
            int filled = (int)(done * BAR_WIDTH / total);
            fprintf(stderr, " of %.0f [%.*s%*s]", (double)total / scale, filled,
                    "==============================", BAR_WIDTH - filled, "");
        }
    }
}

static void show_bytes_read(void *line, int64_t bytes, int64_t total) {
    draw_bar("reading", "MB", 1e6, bytes, total);
}

void show_trees_grown(const command_line *line, int64_t done, int64_t total) {
    if (shows_progress(line)) {
        draw_bar("grown", "trees", 1, done, total);
    }
}

static int64_t read_standard_input(void *source, char *to, int64_t bytes) {
    return read(STDIN_FILENO, to, bytes);
}

rb_read_request request_for(const command_line *line, const char *path) {
    bool is_piped = !strcmp(path, "-");
    return (rb_read_request){
        .name = is_piped ? "standard input" : path,
        .read = is_piped ? read_standard_input : NULL,
        .options = &line->options,
        .listener = {pass_on_note, shows_progress(line) ? show_bytes_read : NULL, (void *)line}};
}
