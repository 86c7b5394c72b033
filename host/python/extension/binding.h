// What the files of the extension share. Each function of `rowbin._core` is one slot with its
// arguments unpacked; the Python above it turns the user's objects into those arguments.
#pragma once

#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "rowbin.h"

// One binary serves every version from 3.11 on, whichever headers built it. From 3.12 these macros
// take no reference, and from 3.13 the "#" formats no longer work on older versions: use none.
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#define Py_RETURN_NONE return Py_NewRef(Py_None)
#define Py_RETURN_TRUE return Py_NewRef(Py_True)
#define Py_RETURN_FALSE return Py_NewRef(Py_False)
#define Py_RETURN_NOTIMPLEMENTED return Py_NewRef(Py_NotImplemented)

// ---- Calls, their errors, and Ctrl-C ------------------------------------------------------------

PyObject *raise_error(const rowbin_error *error); // returns NULL

// Between these two the thread does not hold the GIL, and `should_stop` is in force.
PyThreadState *begin_call(void);
void end_call(PyThreadState *thread);

// A rowbin_should_stop that runs the pending signal handlers, which may use any object. If one
// raises, it says stop and leaves the exception set.
int32_t should_stop(void *unused);

// A rowbin_sum_across that calls function(view, stream). The view is valid until that returns. If
// it raises, the exception stays set.
int32_t sum_in_python(void *function, const rowbin_array *array, void *stream);

// Runs a slot, which is to be given `&error`, without the GIL. If it fails, the enclosing function
// returns NULL with the exception set.
#define CALL(slot_call)                                                                            \
    do {                                                                                           \
        rowbin_error error;                                                                        \
        PyThreadState *thread = begin_call();                                                      \
        rowbin_status status = (slot_call);                                                        \
        end_call(thread);                                                                          \
        if (status != ROWBIN_OK) {                                                                 \
            return PyErr_Occurred() ? NULL : raise_error(&error);                                  \
        }                                                                                          \
    } while (0)

// ---- Handles: the plugin's objects, each in a capsule that destroys it --------------------------

typedef enum handle_kind { CONTEXT, METADATA, BINNER, BINS, GROWER } handle_kind;

typedef struct handle {
    const rowbin_api *api; // of the build that made it
    void *object;
} handle;

// Takes ownership of `object`, even when it fails.
PyObject *adopt(handle_kind kind, const rowbin_api *api, void *object);

// "O&" converters into a handle.
int as_context(PyObject *capsule, void *to);
int as_metadata(PyObject *capsule, void *to);
int as_binner(PyObject *capsule, void *to);
int as_bins(PyObject *capsule, void *to);
int as_grower(PyObject *capsule, void *to);

// The objects of a tuple of handles, which one build must have made.
typedef struct handles {
    const rowbin_api *api;
    const void **objects;
    int64_t count;
} handles;

bool read_handles(handle_kind kind, PyObject *tuple, handles *to);

// Declares one that is freed when it goes out of scope.
static inline void free_handles(handles *self) { PyMem_Free((void *)self->objects); }
#define HANDLES(name) __attribute__((cleanup(free_handles))) handles name = {0}

// Of (layout, value_bits, row_ptr_bits) into a rowbin_transform_options.
int as_layout(PyObject *tuple, void *to);

int as_address(PyObject *number, void *to); // into a void *, such as a stream

// Makes a context with these options take its memory from the runtime whose exchange table is in
// `capsule`. What that needs is kept for good. Returns `capsule`, borrowed, or NULL.
PyObject *use_allocator(PyObject *capsule, const rowbin_api *api, rowbin_context_options *options);

// ---- Views: an array of any origin, with a hold on its memory -----------------------------------

// Counted without the GIL, so that a consumer may delete our DLPack tensors from any thread.
typedef struct keeper keeper;

// Calls release(owner) when the last reference goes, or at once if it fails.
keeper *keeper_create(void (*release)(void *owner), void *owner);
keeper *keeper_retain(keeper *keeper);
void keeper_release(keeper *keeper);

typedef struct view {
    PyVarObject header;
    keeper *keeper;
    bool read_only;
    rowbin_array array; // with explicit strides and no byte offset
    int64_t shape_and_strides[];
} view;

int add_view_type(PyObject *module);
PyObject *view_create(const rowbin_array *array, bool read_only, keeper *keeper);
// Takes ownership of a DLPack tensor, ours or not. NULL gives None.
PyObject *view_adopt(rowbin_export *exported);
PyObject *view_to_capsule(PyObject *self, PyObject *args);

// "O&" converters.
int as_array(PyObject *view_or_none, void *to); // into a const rowbin_array *
typedef struct extents {
    int32_t count;
    int64_t values[ROWBIN_MAX_RANK];
} extents;
int as_extents(PyObject *tuple, void *to);

PyObject *tuple_of(const int64_t *numbers, int count);

// The elements of a compact view, or NULL without one.
static inline void *data_of(const rowbin_array *array) { return array ? array->data : NULL; }
static inline int64_t length_of(const rowbin_array *vector) {
    return vector ? vector->shape[0] : 0;
}

// ---- States -------------------------------------------------------------------------------------

// A dict of views. Takes ownership of `state`.
PyObject *state_adopt(rowbin_state *state);

typedef struct named_arrays {
    rowbin_named_array *arrays;
    int64_t count;
} named_arrays;

// From a tuple of (name, view) pairs. On success the caller gives `arrays` to PyMem_Free.
bool read_named_arrays(PyObject *pairs, named_arrays *state);

// Unpacks (context, stream, a tuple of (name, view) pairs) and gives what `rebuild` makes of them.
PyObject *from_state(PyObject *args,
                     PyObject *(*rebuild)(handle context, void *stream, named_arrays state));

// ---- Arrow --------------------------------------------------------------------------------------

typedef struct arrow_pair {
    rowbin_arrow_schema schema;
    rowbin_arrow_array array;
} arrow_pair;

int as_arrow(PyObject *capsule, void *to); // an "O&" converter into an arrow_pair *

// A copy whose release frees nothing.
arrow_pair arrow_borrow(const arrow_pair *pair);

typedef struct columns {
    rowbin_columns given;
    rowbin_arrow_stream stream;
    PyObject *iterator, *batch;
    const arrow_pair *pair; // the batch's
} columns;

// An "O&" converter of (an iterator of batches, total_rows[, present_counts, unknown_counts]).
int as_columns(PyObject *tuple, void *to);
void close_columns(columns *self);

// Declares one that is closed when it goes out of scope.
#define COLUMNS(name) __attribute__((cleanup(close_columns))) columns name = {0}

// ---- The module's functions, a table per file ---------------------------------------------------

extern PyMethodDef arrow_functions[], binner_functions[], bins_functions[], context_functions[],
    dlpack_functions[], file_functions[], grower_functions[], metadata_functions[],
    operation_functions[];

#define FUNCTION(name)                                                                             \
    { #name, name, METH_VARARGS, NULL }
