// A file's bytes as lines of UTF-8. Every line ends in one \n, and there is no NUL.
#pragma once

#include "host/files/request.h"
#include "host/files/span.h"
#include "kernels/call/pool.h"
#include "kernels/call/text.h"
#include "kernels/names/list.h"

#define RB_MAX_LINE_BYTES (256 << 20)

// One thread's part in checking for UTF-8.
typedef struct rb_checker {
    iconv_t decoder;
    const char *first_bad;
} rb_checker;

typedef struct rb_text {
    rb_span lines;      // the whole lines at hand; they move when more are fetched
    int64_t first_line; // the number of the first of them, from 1
    int64_t bytes_read;
    bool finished; // no more will come
    const char *name;
    rb_pool *pool;

    const rb_read_request *request;
    int file;          // -1 if the request has its own `read`
    int64_t file_size; // 0 if unknown
    iconv_t decoder;   // if an encoding is named
    RB_LIST(rb_checker) checkers;
    rb_chars raw, decoded;
    bool after_return;
} rb_text;

// Close the text even if opening fails.
rowbin_status rb_text_open(rb_text *text, const rb_read_request *request, rowbin_error *error);
void rb_text_close(rb_text *text);

// Reads until `lines` holds at least `bytes`, or all that is left.
rowbin_status rb_text_fetch(rb_text *text, int64_t bytes, rowbin_error *error);

// Forgets the text before `until`.
void rb_text_drop(rb_text *text, const char *until);

static inline const char *rb_next_line(const char *at) { return (char *)rawmemchr(at, '\n') + 1; }

static inline rb_span rb_line_at(const char *at) { return (rb_span){at, rb_next_line(at) - 1}; }

// Fails once the caller has asked to stop. Every loop over the rows of a file looks at this.
static inline rowbin_status rb_text_go_on(const rb_text *text) {
    return rb_watch_status(text->request->watch);
}

static inline rowbin_status rb_text_share_out(const rb_text *text, int64_t count, int64_t grain,
                                              rb_task *task, void *job) {
    return rb_pool_run(text->pool, text->request->watch, count, grain, task, job);
}

// `at` may be NULL, here and below. That gives 0, which stands for the whole file.
int64_t rb_line_number(const rb_text *text, const char *at);

// Tells the listener something about the file.
void rb_note_on_line(const rb_text *text, int64_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define RB_NOTE_AT(text, at, ...) rb_note_on_line(text, rb_line_number(text, at), __VA_ARGS__)

// Describes a failure under the file's name and the line of `at`.
void rb_text_describe(const rb_text *text, const char *at, rowbin_error *error,
                      rowbin_status status, const char *format, ...)
    __attribute__((format(printf, 5, 6), cold));

#define RB_FAIL_AT(text, at, error, status, ...)                                                   \
    (rb_text_describe(text, at, error, status, __VA_ARGS__), (status))

#define RB_REQUIRE_AT(text, at, error, condition, ...)                                             \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            return RB_FAIL_AT(text, at, error, ROWBIN_BAD_ARGUMENT, __VA_ARGS__);                  \
        }                                                                                          \
    } while (0)
