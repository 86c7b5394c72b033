// Our Arrow structs against the real header. If this compiles, they agree.
#include <arrow/c/abi.h>
#include <stddef.h>

#include "rowbin_arrow.h"

#define SAME_FIELD(ours, theirs, field)                                                            \
    _Static_assert(offsetof(ours, field) == offsetof(struct theirs, field) &&                      \
                       sizeof(__typeof__(((ours *)0)->field)) ==                                   \
                           sizeof(__typeof__(((struct theirs *)0)->field)),                        \
                   #field " differs from " #theirs "'s")
#define SCHEMA(field) SAME_FIELD(rowbin_arrow_schema, ArrowSchema, field)
#define ARRAY(field) SAME_FIELD(rowbin_arrow_array, ArrowArray, field)
#define STREAM(field) SAME_FIELD(rowbin_arrow_stream, ArrowArrayStream, field)

_Static_assert(sizeof(rowbin_arrow_schema) == sizeof(struct ArrowSchema), "the schema's size");
_Static_assert(sizeof(rowbin_arrow_array) == sizeof(struct ArrowArray), "the array's size");
_Static_assert(sizeof(rowbin_arrow_stream) == sizeof(struct ArrowArrayStream), "the stream's size");

SCHEMA(format);
SCHEMA(name);
SCHEMA(metadata);
SCHEMA(flags);
SCHEMA(n_children);
SCHEMA(children);
SCHEMA(dictionary);
SCHEMA(release);
SCHEMA(private_data);

ARRAY(length);
ARRAY(null_count);
ARRAY(offset);
ARRAY(n_buffers);
ARRAY(n_children);
ARRAY(buffers);
ARRAY(children);
ARRAY(dictionary);
ARRAY(release);
ARRAY(private_data);

STREAM(get_schema);
STREAM(get_next);
STREAM(get_last_error);
STREAM(release);
STREAM(private_data);
