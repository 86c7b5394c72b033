// Arrow columns, batches and streams built by hand, in memory that the test owns.
#pragma once

#include <errno.h>
#include <stdbool.h>

#include "rowbin.h"

enum { MOST_COLUMNS = 8 };

static inline void forget_schema(rowbin_arrow_schema *schema) { schema->release = NULL; }
static inline void forget_array(rowbin_arrow_array *array) { array->release = NULL; }

typedef struct arrow {
    rowbin_arrow_schema schema;
    rowbin_arrow_array array;
    const void *buffers[5];
    rowbin_arrow_schema *schemas[MOST_COLUMNS];
    rowbin_arrow_array *arrays[MOST_COLUMNS];
} arrow;

static inline arrow *lay_out(arrow *self, const char *name, const char *format, int64_t length,
                             int64_t buffers) {
    self->schema =
        (rowbin_arrow_schema){format, name, .children = self->schemas, .release = forget_schema};
    self->array = (rowbin_arrow_array){length,
                                       self->buffers[0] ? -1 : 0,
                                       .n_buffers = buffers,
                                       .buffers = self->buffers,
                                       .children = self->arrays,
                                       .release = forget_array};
    return self;
}

// Its buffers follow its length. It lasts to the end of the block, as does a BATCH of columns.
#define COLUMN(name, format, length, ...)                                                          \
    lay_out(&(arrow){.buffers = {__VA_ARGS__}}, name, format, length,                              \
            sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *))
#define BATCH(length, ...)                                                                         \
    with_children(COLUMN("", "+s", length, NULL), (arrow *[]){__VA_ARGS__, NULL})

static inline arrow *with_children(arrow *batch, arrow *const *columns) {
    for (int64_t c = 0; columns[c]; c++) {
        batch->schemas[c] = &columns[c]->schema;
        batch->arrays[c] = &columns[c]->array;
        batch->schema.n_children = batch->array.n_children = c + 1;
    }
    return batch;
}

static inline arrow *with_dictionary(arrow *codes, arrow *dictionary) {
    codes->schema.dictionary = &dictionary->schema;
    codes->array.dictionary = &dictionary->array;
    return codes;
}

// Gives slices of one batch, and counts what it has yet to get back.
typedef struct slicer {
    rowbin_arrow_stream stream;
    const arrow *whole;
    int64_t step;
    int64_t fails_at;          // the call of get_next, from 1, that fails
    void (*on_callback)(void); // may be NULL
    int64_t given_rows, calls, lent, most_lent;
} slicer;

static inline void note_callback(const slicer *self) {
    if (self->on_callback) {
        self->on_callback();
    }
}

static inline void return_schema(rowbin_arrow_schema *schema) {
    note_callback(schema->private_data);
    ((slicer *)schema->private_data)->lent--;
    schema->release = NULL;
}

static inline void return_array(rowbin_arrow_array *array) {
    ((slicer *)array->private_data)->lent--;
    array->release = NULL;
}

static inline int slicer_schema(rowbin_arrow_stream *stream, rowbin_arrow_schema *out) {
    slicer *self = (slicer *)stream;
    *out = self->whole->schema;
    out->private_data = self;
    out->release = return_schema;
    self->lent++;
    return 0;
}

// Every third batch is empty.
static inline int slicer_next(rowbin_arrow_stream *stream, rowbin_arrow_array *out) {
    slicer *self = (slicer *)stream;
    const int64_t left = self->whole->array.length - self->given_rows;
    note_callback(self);
    if (++self->calls == self->fails_at) {
        return EIO;
    }
    *out = self->whole->array;
    out->offset += self->given_rows;
    out->length = self->calls % 3 == 0 ? 0 : left < self->step ? left : self->step;
    out->private_data = self;
    out->release = left > 0 ? return_array : NULL;
    self->given_rows += out->length;
    self->lent += left > 0;
    self->most_lent = self->lent > self->most_lent ? self->lent : self->most_lent;
    return 0;
}

static inline const char *slicer_error(rowbin_arrow_stream *stream) { return "the disk is gone"; }
static inline void slicer_release(rowbin_arrow_stream *stream) { stream->release = NULL; }

static inline slicer slices_of(const arrow *whole, int64_t step) {
    return (slicer){
        {slicer_schema, slicer_next, slicer_error, slicer_release, NULL}, whole, .step = step};
}

#define AS_BATCH(whole)                                                                            \
    (&(rowbin_columns){sizeof(rowbin_columns), .schema = &(whole)->schema,                         \
                       .batch = &(whole)->array})
#define AS_STREAM(slicer, rows)                                                                    \
    (&(rowbin_columns){sizeof(rowbin_columns), .batches = &(slicer).stream, .total_rows = (rows)})
