// A Python iterator of batches as an Arrow stream.
#include "host/python/extension/binding.h"

// The plugin has released the last batch, and with that has no more use for its schema.
static int get_next(rowbin_arrow_stream *stream, rowbin_arrow_array *out) {
    columns *self = stream->private_data;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_CLEAR(self->batch);
    self->batch = PyIter_Next(self->iterator);
    const bool has_batch = self->batch && as_arrow(self->batch, &self->pair);
    const int code = PyErr_Occurred() ? EIO : 0; // the exception stays set, for the caller
    PyGILState_Release(gil);
    *out = has_batch ? arrow_borrow(self->pair).array : (rowbin_arrow_array){0};
    return code;
}

static int get_schema(rowbin_arrow_stream *stream, rowbin_arrow_schema *out) {
    const columns *self = stream->private_data;
    *out = arrow_borrow(self->pair).schema;
    return 0;
}

static const char *get_last_error(rowbin_arrow_stream *stream) { return NULL; }

static void release(rowbin_arrow_stream *stream) {
    columns *self = stream->private_data;
    Py_CLEAR(self->batch);
    stream->release = NULL;
}

int as_columns(PyObject *tuple, void *to) {
    columns *self = to;
    const rowbin_array *present = NULL, *unknown = NULL;
    *self = (columns){.given = {.size = sizeof self->given,
                                .flags = ROWBIN_SCHEMA_PER_BATCH,
                                .batches = &self->stream},
                      .stream = {get_schema, get_next, get_last_error, release, self}};
    if (!PyArg_ParseTuple(tuple, "OL|O&O&", &self->iterator, &self->given.total_rows, as_array,
                          &present, as_array, &unknown)) {
        return 0;
    }
    self->given.present_counts = data_of(present);
    self->given.unknown_counts = data_of(unknown);
    return PyIter_Check(self->iterator) || PyErr_Format(PyExc_TypeError, "batches is no iterator");
}

void close_columns(columns *self) {
    if (self->stream.release) {
        self->stream.release(&self->stream);
    }
}
