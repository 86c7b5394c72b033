// Columns as they cross the plugin boundary. Since 1.1.
//
// These structs have the layouts of Arrow's C data and C stream interfaces under rowbin's names, so
// a host needs no Arrow header, and Arrow's specification says what the fields mean. A pointer to
// Arrow's struct may be cast to ours for a call: only the plugin looks through it.
#ifndef ROWBIN_ARROW_H
#define ROWBIN_ARROW_H

#include <stdint.h>

// ArrowSchema
typedef struct rowbin_arrow_schema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct rowbin_arrow_schema **children;
    struct rowbin_arrow_schema *dictionary;
    void (*release)(struct rowbin_arrow_schema *self);
    void *private_data;
} rowbin_arrow_schema;

// ArrowArray
typedef struct rowbin_arrow_array {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct rowbin_arrow_array **children;
    struct rowbin_arrow_array *dictionary;
    void (*release)(struct rowbin_arrow_array *self);
    void *private_data;
} rowbin_arrow_array;

// ArrowArrayStream
typedef struct rowbin_arrow_stream {
    int (*get_schema)(struct rowbin_arrow_stream *self, rowbin_arrow_schema *out);
    int (*get_next)(struct rowbin_arrow_stream *self, rowbin_arrow_array *out);
    const char *(*get_last_error)(struct rowbin_arrow_stream *self);
    void (*release)(struct rowbin_arrow_stream *self);
    void *private_data;
} rowbin_arrow_stream;

#endif
