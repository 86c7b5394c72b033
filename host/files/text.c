#include "host/files/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 128 << 10, // read and decoded within the cache
    CHECK_BYTES = 32 << 10,
    NAME_BYTES = 120,
};

static int64_t count_lines(const char *begin, const char *end) {
    int64_t count = 0;
    while (begin < end && (begin = memchr(begin, '\n', end - begin))) {
        begin++;
        count++;
    }
    return count;
}

int64_t rb_line_number(const rb_text *text, const char *at) {
    return at ? text->first_line + count_lines(text->decoded.items, at) : 0;
}

static void word_message(const rb_text *text, int64_t number, rowbin_error *message,
                         const char *format, va_list arguments) {
    int64_t cut = rb_max((int64_t)strlen(text->name) - NAME_BYTES, 0);
    char line[32] = "";
    if (number > 0) {
        snprintf(line, sizeof line, ", line %" PRId64, number);
    }
    int length = snprintf(message->message, sizeof message->message, "%s%s%s: ", cut ? "..." : "",
                          text->name + cut, line);
    vsnprintf(message->message + length, sizeof message->message - length, format, arguments);
}

void rb_text_describe(const rb_text *text, const char *at, rowbin_error *error,
                      rowbin_status status, const char *format, ...) {
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        error->status = status;
        word_message(text, rb_line_number(text, at), error, format, arguments);
        va_end(arguments);
    }
}

void rb_note_on_line(const rb_text *text, int64_t line, const char *format, ...) {
    const rb_listener *listener = &text->request->listener;
    if (listener->note) {
        rowbin_error note;
        va_list arguments;
        va_start(arguments, format);
        word_message(text, line, &note, format, arguments);
        va_end(arguments);
        listener->note(listener->user, note.message);
    }
}

static rowbin_status refuse_byte(const rb_text *text, const char *at, char byte,
                                 rowbin_error *error) {
    const char *encoding = text->request->options->encoding.text;
    RB_REQUIRE_AT(text, NULL, error,
                  at - text->decoded.items < 4 || memcmp(text->decoded.items, "PAR1", 4) != 0,
                  "this is a Parquet file, which Python reads by its path: pip install "
                  "'rowbin[parquet]', then rowbin.stage(PATH, label=COLUMN).save(OUT)");
    return RB_FAIL_AT(text, at, error, ROWBIN_BAD_ARGUMENT,
                      "this is not %s text (byte 0x%02x). Name its encoding, as in --encoding "
                      "cp1252 or --encoding utf-16; pipe a compressed file in, as in `zcat FILE.gz "
                      "| rowbin stage -`",
                      encoding ? encoding : "UTF-8", (uint8_t)byte);
}

static rowbin_status refuse_file(const rb_text *text, rowbin_error *error) {
    int cause = errno;
    rb_text_describe(text, NULL, error, RB_FILE_FAILURE, "%s", strerror(cause));
    errno = cause;
    return RB_FILE_FAILURE;
}

static rowbin_status open_decoders(rb_text *text, rowbin_error *error) {
    const char *encoding = text->request->options->encoding.text;
    if (encoding) {
        iconv_t decoder = iconv_open("UTF-8", encoding);
        RB_REQUIRE(error, (intptr_t)decoder != -1,
                   "--encoding is %s, which iconv cannot convert; `iconv -l` lists the names",
                   RB_SHOWN(rb_span_of(encoding)));
        text->decoder = decoder;
        return ROWBIN_OK;
    }
    RB_MAKE_ROOM(text->checkers, rb_pool_threads(text->pool), error);
    for (; text->checkers.count < rb_pool_threads(text->pool); text->checkers.count++) {
        rb_checker *checker = &text->checkers.items[text->checkers.count];
        checker->first_bad = NULL;
        RB_TRY(rb_open_utf8_checker(&checker->decoder, error));
    }
    return ROWBIN_OK;
}

rowbin_status rb_text_open(rb_text *text, const rb_read_request *request, rowbin_error *error) {
    *text = (rb_text){.first_line = 1, .name = request->name, .request = request, .file = -1};
    RB_REQUIRE_AS(ROWBIN_UNSUPPORTED, error, rb_text_locale(),
                  "reading text needs the C.UTF-8 locale, which this system lacks");
    RB_TRY(rb_pool_create((int)request->options->threads.value, &text->pool, error));
    RB_TRY(open_decoders(text, error));
    if (!request->read) {
        struct stat about;
        text->file = open(request->name, O_RDONLY | O_CLOEXEC);
        if (text->file < 0 || fstat(text->file, &about) != 0) {
            return refuse_file(text, error);
        }
        text->file_size = S_ISREG(about.st_mode) ? about.st_size : 0;
    }
    RB_MAKE_ROOM(text->decoded, CHUNK_BYTES, error);
    text->lines = (rb_span){text->decoded.items, text->decoded.items};
    return ROWBIN_OK;
}

void rb_text_close(rb_text *text) {
    if (text->decoder) {
        iconv_close(text->decoder);
    }
    for (int64_t i = 0; i < text->checkers.count; i++) {
        iconv_close(text->checkers.items[i].decoder);
    }
    if (text->file >= 0) {
        close(text->file);
    }
    rb_pool_destroy(text->pool);
    free(text->checkers.items);
    free(text->raw.items);
    free(text->decoded.items);
}

// As read(2), but a pipe that stays silent gives EINTR, so that the watch gets its turn.
static int64_t read_file(int file, char *to) {
    errno = EINTR;
    return poll(&(struct pollfd){.fd = file, .events = POLLIN}, 1, RB_WATCH_MILLISECONDS) > 0
               ? read(file, to, CHUNK_BYTES)
               : -1;
}

static rowbin_status read_chunk(rb_text *text, rb_chars *into, rowbin_error *error) {
    const rb_read_request *request = text->request;
    if (request->listener.progress) {
        request->listener.progress(request->listener.user, text->bytes_read, text->file_size);
    }
    RB_MAKE_ROOM(*into, CHUNK_BYTES, error);
    char *to = into->items + into->count;
    int64_t got;
    do {
        RB_TRY(rb_text_go_on(text));
        got = request->read ? request->read(request->source, to, CHUNK_BYTES)
                            : read_file(text->file, to);
    } while (got < 0 && errno == EINTR);
    if (got < 0) {
        return refuse_file(text, error);
    }
    into->count += got;
    text->bytes_read += got;
    text->finished = got == 0;
    return ROWBIN_OK;
}

// Turns \r\n and \r into \n in what was decoded after the first `done` bytes, and refuses a NUL.
static rowbin_status tidy(rb_text *text, int64_t done, rowbin_error *error) {
    char *begin = text->decoded.items + done, *end = text->decoded.items + text->decoded.count;
    if (begin == end) {
        return ROWBIN_OK;
    }
    char *from = begin + (text->after_return && *begin == '\n'), *to = begin;
    text->after_return = end[-1] == '\r';
    for (char *stop; (stop = memchr(from, '\r', end - from));) {
        to = (char *)memmove(to, from, stop - from) + (stop - from);
        *to++ = '\n';
        from = stop + 1 + (stop + 1 < end && stop[1] == '\n');
    }
    end = to == from ? end : (char *)memmove(to, from, end - from) + (end - from);
    text->decoded.count = end - text->decoded.items;
    const char *nul = memchr(begin, '\0', end - begin);
    return nul ? refuse_byte(text, nul, 0, error) : ROWBIN_OK;
}

// Moves `raw` to the end of `decoded`, but for a character that the chunk cut in two.
static rowbin_status convert_chunk(rb_text *text, rowbin_error *error) {
    size_t left = text->raw.count, room = 16 * left + 16; // TSCII has the most: 12 bytes from one
    RB_MAKE_ROOM(text->decoded, (int64_t)room, error);
    int64_t done = text->decoded.count;
    char *from = text->raw.items, *to = text->decoded.items + done;
    bool stopped = iconv(text->decoder, left ? &from : NULL, &left, &to, &room) == (size_t)-1;
    bool is_text = !stopped || (errno == EINVAL && !text->finished);
    text->decoded.count = to - text->decoded.items;
    RB_TRY(tidy(text, done, error));
    if (!is_text) {
        return refuse_byte(text, text->decoded.items + text->decoded.count, *from, error);
    }
    memmove(text->raw.items, from, left);
    text->raw.count = (int64_t)left;
    return ROWBIN_OK;
}

typedef struct checking {
    rb_span lines;
    rb_checker *checkers;
} checking;

// A character belongs to the task that holds its first byte.
static const char *cut_at(rb_span lines, int64_t offset) {
    const char *at = lines.begin + offset;
    for (int i = 0; i < 3 && at > lines.begin && at < lines.end && (*at & 0xC0) == 0x80; i++) {
        at++;
    }
    return at;
}

static void check_task(void *job, int64_t begin, int64_t end, int worker) {
    const checking *checking = job;
    rb_checker *checker = &checking->checkers[worker];
    const char *from = cut_at(checking->lines, begin), *to = cut_at(checking->lines, end);
    from += rb_utf8_length(checker->decoder, from, to - from);
    if (from < to && !checker->first_bad) {
        checker->first_bad = from;
    }
}

// UTF-8 can be cut anywhere, so all threads check it. Other encodings may have a state.
static rowbin_status check_utf8(const rb_text *text, rb_span lines, rowbin_error *error) {
    RB_TRY(rb_text_share_out(text, rb_span_length(lines), CHECK_BYTES, check_task,
                             &(checking){lines, text->checkers.items}));
    const char *first_bad = lines.end;
    for (int64_t i = 0; i < text->checkers.count; i++) {
        const char *bad = text->checkers.items[i].first_bad;
        first_bad = bad && bad < first_bad ? bad : first_bad;
    }
    return first_bad < lines.end ? refuse_byte(text, first_bad, *first_bad, error) : ROWBIN_OK;
}

rowbin_status rb_text_fetch(rb_text *text, int64_t bytes, rowbin_error *error) {
    const int64_t held = rb_span_length(text->lines);
    const bool is_first = text->bytes_read == 0;
    int64_t whole = held;
    while (whole < bytes && !text->finished) {
        int64_t before = text->decoded.count;
        RB_TRY(read_chunk(text, text->decoder ? &text->raw : &text->decoded, error));
        RB_TRY(text->decoder ? convert_chunk(text, error) : tidy(text, before, error));
        if (text->finished && text->decoded.count > whole) {
            RB_PUSH(text->decoded, '\n', error);
        }
        const char *all = text->decoded.items, *end = all + text->decoded.count;
        const char *first_end = memchr(all + before, '\n', end - (all + before));
        if ((first_end ? first_end : end) - (all + whole) > RB_MAX_LINE_BYTES) {
            return RB_FAIL_AT(text, all + whole, error, ROWBIN_OVER_LIMIT,
                              "the line is over the limit of %d MiB", RB_MAX_LINE_BYTES >> 20);
        }
        if (first_end) {
            whole = (const char *)memrchr(first_end, '\n', end - first_end) + 1 - all;
        }
    }
    text->lines = (rb_span){text->decoded.items, text->decoded.items + whole};
    if (!text->decoder) {
        RB_TRY(check_utf8(text, (rb_span){text->lines.begin + held, text->lines.end}, error));
    }
    if (is_first && whole > 3 && !memcmp(text->lines.begin, "\xEF\xBB\xBF", 3)) {
        rb_text_drop(text, text->lines.begin + 3); // a byte order mark
    }
    return ROWBIN_OK;
}

void rb_text_drop(rb_text *text, const char *until) {
    int64_t bytes = until - text->lines.begin;
    text->first_line = rb_line_number(text, until);
    text->decoded.count -= bytes;
    text->lines.end -= bytes;
    memmove(text->decoded.items, until, text->decoded.count);
}
