#include "host/files/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 128 << 10, // read and decoded within the cache
    LONG_LINE_BYTES = 4 << 20,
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
    return text->first_line + count_lines(text->decoded.items, at);
}

static void word_message(const rb_text *text, const char *at, rowbin_error *message,
                         const char *format, va_list arguments) {
    int64_t cut = rb_max((int64_t)strlen(text->name) - NAME_BYTES, 0);
    char line[32] = "";
    if (at) {
        snprintf(line, sizeof line, ", line %" PRId64, rb_line_number(text, at));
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
        word_message(text, at, error, format, arguments);
        va_end(arguments);
    }
}

void rb_text_note(const rb_text *text, const char *at, const char *format, ...) {
    const rb_listener *listener = &text->request->listener;
    if (listener->note) {
        rowbin_error note;
        va_list arguments;
        va_start(arguments, format);
        word_message(text, at, &note, format, arguments);
        va_end(arguments);
        listener->note(listener->user, note.message);
    }
}

static const char *encoding_of(const rb_text *text) {
    const char *given = text->request->options->encoding.text;
    return given ? given : "UTF-8";
}

static rowbin_status refuse_file(const rb_text *text, rowbin_error *error) {
    int cause = errno;
    rb_text_describe(text, NULL, error, RB_FILE_FAILURE, "%s", strerror(cause));
    errno = cause;
    return RB_FILE_FAILURE;
}

rowbin_status rb_text_open(rb_text *text, const rb_read_request *request, rowbin_error *error) {
    *text = (rb_text){.first_line = 1, .name = request->name, .request = request, .file = -1};
    iconv_t decoder = iconv_open("UTF-8", encoding_of(text));
    RB_REQUIRE(error, (intptr_t)decoder != -1,
               "--encoding is %s, which iconv cannot convert; `iconv -l` lists the names",
               RB_SHOWN(rb_span_of(encoding_of(text))));
    text->decoder = decoder;
    if (!request->read) {
        struct stat about;
        text->file = open(request->name, O_RDONLY | O_CLOEXEC);
        if (text->file < 0 || fstat(text->file, &about) != 0) {
            return refuse_file(text, error);
        }
        text->file_size = S_ISREG(about.st_mode) ? about.st_size : 0;
    }
    RB_RESERVE(text->raw, CHUNK_BYTES, error);
    RB_RESERVE(text->decoded, CHUNK_BYTES, error);
    text->lines = (rb_span){text->decoded.items, text->decoded.items};
    return ROWBIN_OK;
}

void rb_text_close(rb_text *text) {
    if (text->decoder) {
        iconv_close(text->decoder);
    }
    if (text->file >= 0) {
        close(text->file);
    }
    free(text->raw.items);
    free(text->decoded.items);
}

static rowbin_status read_chunk(rb_text *text, rowbin_error *error) {
    const rb_read_request *request = text->request;
    const rb_listener *listener = &request->listener;
    char *to = text->raw.items + text->raw.count;
    int64_t room = CHUNK_BYTES - text->raw.count, got;
    do {
        if (listener->progress &&
            !listener->progress(listener->user, text->bytes_read, text->file_size)) {
            return RB_FAIL_AT(text, NULL, error, ROWBIN_WRONG_STATE, "reading was interrupted");
        }
        got = request->read ? request->read(request->source, to, room) : read(text->file, to, room);
    } while (got < 0 && errno == EINTR);
    if (got < 0) {
        return refuse_file(text, error);
    }
    text->raw.count += got;
    text->bytes_read += got;
    text->finished = got == 0;
    return ROWBIN_OK;
}

// Drops a byte order mark, and turns \r\n and \r into \n. Returns the new end.
static char *tidy(rb_text *text, char *begin, char *end) {
    char *from = begin, *to = begin;
    if (begin == end) {
        return end;
    }
    if (!text->started && end - begin >= 3 && !memcmp(begin, "\xEF\xBB\xBF", 3)) {
        from += 3;
    }
    from += text->after_return && *from == '\n';
    text->started = true;
    text->after_return = end[-1] == '\r';
    for (char *stop; (stop = memchr(from, '\r', end - from));) {
        to = (char *)memmove(to, from, stop - from) + (stop - from);
        *to++ = '\n';
        from = stop + 1 + (stop + 1 < end && stop[1] == '\n');
    }
    return to == from ? end : (char *)memmove(to, from, end - from) + (end - from);
}

static bool is_ascii(const char *bytes, size_t count) {
    char all = 0;
    for (size_t i = 0; i < count; i++) {
        all |= bytes[i];
    }
    return !(all & 0x80);
}

// Moves `raw` to the end of `decoded`, but for a character that the chunk cut in two.
static rowbin_status decode_chunk(rb_text *text, rowbin_error *error) {
    size_t left = text->raw.count, room = 16 * left + 16; // TSCII has the most: 12 bytes from one
    RB_RESERVE(text->decoded, (int64_t)room + 1, error);
    char *from = text->raw.items, *begin = text->decoded.items + text->decoded.count, *end = begin;
    // From UTF-8 to UTF-8, iconv would take longer over ASCII than parsing it does, and change
    // nothing.
    if (!text->request->options->encoding.text && is_ascii(from, left)) {
        end = mempcpy(begin, from, left);
        left = 0;
    }
    bool stopped = (left || text->finished) &&
                   iconv(text->decoder, left ? &from : NULL, &left, &end, &room) == (size_t)-1;
    bool is_text = !stopped || (errno == EINVAL && !text->finished);
    end = tidy(text, begin, end);
    const char *nul = memchr(begin, '\0', end - begin);
    RB_REQUIRE_AT(text, nul ? nul : end, error, is_text && !nul,
                  "this is not %s text (byte 0x%02x). Name its encoding, as in --encoding cp1252 "
                  "or --encoding utf-16; pipe a compressed file in, as in `zcat FILE.gz | rowbin "
                  "stage -`",
                  encoding_of(text), nul ? 0 : (uint8_t)*from);
    memmove(text->raw.items, from, left);
    text->raw.count = (int64_t)left;
    text->decoded.count = end - text->decoded.items;
    return ROWBIN_OK;
}

// How far the unread part of a long line reaches, learnt without holding it. 0 if there is no
// telling, as in a pipe.
static int64_t look_ahead(rb_text *text) {
    if (!text->file_size || text->request->options->encoding.text ||
        text->bytes_read <= text->cleared_to) {
        return 0;
    }
    char window[16 << 10];
    int64_t at = text->bytes_read, got;
    while (at - text->bytes_read <= RB_MAX_LINE_BYTES &&
           (got = pread(text->file, window, sizeof window, at)) > 0 && !memchr(window, '\n', got) &&
           !memchr(window, '\r', got)) {
        at += got;
    }
    text->cleared_to = at + (int64_t)sizeof window;
    return at - text->bytes_read;
}

rowbin_status rb_text_fetch(rb_text *text, int64_t bytes, rowbin_error *error) {
    int64_t whole = rb_span_length(text->lines);
    while (whole < bytes && !text->finished) {
        int64_t before = text->decoded.count;
        RB_TRY(read_chunk(text, error));
        RB_TRY(decode_chunk(text, error));
        if (text->finished && text->decoded.count > whole) {
            RB_PUSH(text->decoded, '\n', error);
        }
        const char *all = text->decoded.items, *end = all + text->decoded.count;
        const char *first_end = memchr(all + before, '\n', end - (all + before));
        int64_t length = (first_end ? first_end : end) - (all + whole);
        length += !first_end && length > LONG_LINE_BYTES ? look_ahead(text) : 0;
        if (length > RB_MAX_LINE_BYTES) {
            return RB_FAIL_AT(text, all + whole, error, ROWBIN_OVER_LIMIT,
                              "the line is over the limit of %d MiB", RB_MAX_LINE_BYTES >> 20);
        }
        if (first_end) {
            whole = (const char *)memrchr(first_end, '\n', end - first_end) + 1 - all;
        }
    }
    text->lines = (rb_span){text->decoded.items, text->decoded.items + whole};
    return ROWBIN_OK;
}

void rb_text_drop(rb_text *text, const char *until) {
    int64_t bytes = until - text->lines.begin;
    text->first_line = rb_line_number(text, until);
    text->decoded.count -= bytes;
    text->lines.end -= bytes;
    memmove(text->decoded.items, until, text->decoded.count);
}
