// Arrow arrays with their schemas, each in a capsule that keeps what it points into: those that a
// producer hands over, and those that Python lays out from buffers and other arrays.
#include "host/python/extension/binding.h"

static const char NAME[] = "rowbin.arrow";

typedef struct node {
    arrow_pair pair;
    PyObject *owner; // NULL if the pair is ours to release
    const void *buffers[3];
    void *children[]; // the schemas, then the arrays
} node;

static void forget_schema(rowbin_arrow_schema *schema) { schema->release = NULL; }
static void forget_array(rowbin_arrow_array *array) { array->release = NULL; }

arrow_pair arrow_borrow(const arrow_pair *pair) {
    arrow_pair borrowed = *pair;
    borrowed.schema.release = pair->schema.release ? forget_schema : NULL;
    borrowed.array.release = pair->array.release ? forget_array : NULL;
    return borrowed;
}

static void release_pair(arrow_pair *pair) {
    if (pair->array.release) {
        pair->array.release(&pair->array);
    }
    if (pair->schema.release) {
        pair->schema.release(&pair->schema);
    }
}

// A producer's release may run Python code, which a pending exception would upset.
static void destroy_node(PyObject *capsule) {
    node *self = PyCapsule_GetPointer(capsule, NAME);
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    release_pair(&self->pair);
    Py_XDECREF(self->owner);
    PyErr_Restore(type, value, traceback);
    PyMem_Free(self);
}

// Takes ownership of the pair, even when it fails.
static PyObject *new_node(arrow_pair pair, PyObject *owner, Py_ssize_t children, node **made) {
    *made = PyMem_Calloc(1, sizeof(node) + 2 * children * sizeof(void *));
    PyObject *capsule = *made ? PyCapsule_New(*made, NAME, destroy_node) : NULL;
    if (!capsule) {
        PyMem_Free(*made);
        release_pair(&pair);
        PyErr_NoMemory();
        return NULL;
    }
    (*made)->pair = pair;
    (*made)->owner = Py_XNewRef(owner);
    return capsule;
}

static void give_children(node *self, Py_ssize_t count) {
    self->pair.schema.n_children = self->pair.array.n_children = count;
    self->pair.schema.children = (rowbin_arrow_schema **)self->children;
    self->pair.array.children = (rowbin_arrow_array **)self->children + count;
}

int as_arrow(PyObject *capsule, void *to) {
    return (*(arrow_pair **)to = PyCapsule_GetPointer(capsule, NAME)) != NULL;
}

// What __arrow_c_array__ gave, perhaps under another name.
static PyObject *arrow_adopt(PyObject *module, PyObject *args) {
    PyObject *capsules[2];
    const char *name = NULL;
    if (!PyArg_ParseTuple(args, "OO|y", &capsules[0], &capsules[1], &name)) {
        return NULL;
    }
    const rowbin_arrow_schema *schema = PyCapsule_GetPointer(capsules[0], "arrow_schema");
    const rowbin_arrow_array *array =
        schema ? PyCapsule_GetPointer(capsules[1], "arrow_array") : NULL;
    if (!array) {
        return NULL;
    }
    if (!schema->release || !array->release) {
        return PyErr_Format(PyExc_ValueError, "the Arrow array has been released");
    }
    node *made;
    arrow_pair pair = arrow_borrow(&(arrow_pair){*schema, *array});
    pair.schema.name = name ? name : pair.schema.name;
    return new_node(pair, args, 0, &made);
}

// The next array of what __arrow_c_stream__ gave, or None.
static PyObject *arrow_next(PyObject *module, PyObject *args) {
    PyObject *capsule;
    rowbin_arrow_stream *stream = PyArg_ParseTuple(args, "O", &capsule)
                                      ? PyCapsule_GetPointer(capsule, "arrow_array_stream")
                                      : NULL;
    if (!stream) {
        return NULL;
    }
    if (!stream->release) {
        return PyErr_Format(PyExc_ValueError, "the Arrow stream has been released");
    }
    arrow_pair pair = {0};
    rowbin_arrow_array array = {0};
    PyThreadState *thread = PyEval_SaveThread();
    int code = stream->get_schema(stream, &pair.schema);
    pair.schema.release = code ? NULL : pair.schema.release;
    code = code ? code : stream->get_next(stream, &array);
    const char *text = code ? stream->get_last_error(stream) : NULL;
    PyEval_RestoreThread(thread);
    if (code || !array.release) {
        release_pair(&pair);
        return code ? PyErr_Format(code == ENOMEM ? PyExc_MemoryError : PyExc_ValueError,
                                   "the stream failed: %s", text ? text : strerror(code))
                    : Py_NewRef(Py_None);
    }
    node *made;
    pair.array = array;
    return new_node(pair, NULL, 0, &made);
}

// (format, name, length, buffers, children, dictionary), of which the last three may be left out.
static PyObject *arrow_build(PyObject *module, PyObject *args) {
    arrow_pair pair = {.schema.release = forget_schema, .array.release = forget_array},
               *part = NULL;
    PyObject *buffers, *children = NULL;
    if (!PyArg_ParseTuple(args, "syLO!|O!O&", &pair.schema.format, &pair.schema.name,
                          &pair.array.length, &PyTuple_Type, &buffers, &PyTuple_Type, &children,
                          as_arrow, &part)) {
        return NULL;
    }
    pair.schema.dictionary = part ? &part->schema : NULL;
    pair.array.dictionary = part ? &part->array : NULL;
    const rowbin_array *views[3] = {0};
    const Py_ssize_t count = children ? PyTuple_Size(children) : 0;
    node *made;
    PyObject *capsule = PyArg_ParseTuple(buffers, "|O&O&O&", as_array, &views[0], as_array,
                                         &views[1], as_array, &views[2])
                            ? new_node(pair, args, count, &made)
                            : NULL;
    if (!capsule) {
        return NULL;
    }
    for (int i = 0; i < 3; i++) {
        made->buffers[i] = data_of(views[i]);
    }
    made->pair.array.buffers = made->buffers;
    made->pair.array.n_buffers = PyTuple_Size(buffers);
    made->pair.array.null_count = views[0] ? -1 : 0;
    give_children(made, count);
    for (Py_ssize_t c = 0; c < count; c++) {
        if (!as_arrow(PyTuple_GetItem(children, c), &part)) {
            Py_DECREF(capsule);
            return NULL;
        }
        made->pair.schema.children[c] = &part->schema;
        made->pair.array.children[c] = &part->array;
    }
    return capsule;
}

// A batch of just the columns whose numbers are in an int64 vector.
static PyObject *arrow_select(PyObject *module, PyObject *args) {
    const arrow_pair *batch;
    const rowbin_array *numbers;
    node *made;
    PyObject *capsule = PyArg_ParseTuple(args, "O&O&", as_arrow, &batch, as_array, &numbers)
                            ? new_node(arrow_borrow(batch), args, length_of(numbers), &made)
                            : NULL;
    if (!capsule) {
        return NULL;
    }
    give_children(made, length_of(numbers));
    for (int64_t i = 0; i < length_of(numbers); i++) {
        const int64_t c = ((const int64_t *)numbers->data)[i];
        if (c < 0 || c >= batch->schema.n_children || c >= batch->array.n_children) {
            Py_DECREF(capsule);
            return PyErr_Format(PyExc_ValueError, "a batch has fewer columns than the first");
        }
        made->pair.schema.children[i] = batch->schema.children[c];
        made->pair.array.children[i] = batch->array.children[c];
    }
    return capsule;
}

// (batch, first, count): up to so many of its rows.
static PyObject *arrow_slice(PyObject *module, PyObject *args) {
    const arrow_pair *batch;
    int64_t first, count;
    if (!PyArg_ParseTuple(args, "O&LL", as_arrow, &batch, &first, &count)) {
        return NULL;
    }
    node *made;
    arrow_pair slice = arrow_borrow(batch);
    slice.array.offset += first;
    slice.array.length = Py_MIN(count, batch->array.length - first);
    slice.array.null_count = batch->array.null_count ? -1 : 0;
    return new_node(slice, args, 0, &made);
}

// Its length, and each column's name and whether it holds text.
static PyObject *arrow_describe(PyObject *module, PyObject *args) {
    const arrow_pair *batch;
    if (!PyArg_ParseTuple(args, "O&", as_arrow, &batch)) {
        return NULL;
    }
    PyObject *columns =
        PyList_New(strcmp(batch->schema.format, "+s") ? 0 : batch->schema.n_children);
    for (Py_ssize_t c = 0; columns && c < PyList_Size(columns); c++) {
        const rowbin_arrow_schema *type = batch->schema.children[c];
        const char *format = (type->dictionary ? type->dictionary : type)->format;
        const bool is_text = !strcmp(format, "u") || !strcmp(format, "U") || !strcmp(format, "vu");
        PyObject *column =
            Py_BuildValue("sN", type->name ? type->name : "", PyBool_FromLong(is_text));
        if (!column || PyList_SetItem(columns, c, column) < 0) {
            Py_CLEAR(columns);
        }
    }
    return Py_BuildValue("LN", batch->array.length, columns);
}

PyMethodDef arrow_functions[] = {FUNCTION(arrow_adopt),
                                 FUNCTION(arrow_next),
                                 FUNCTION(arrow_build),
                                 FUNCTION(arrow_select),
                                 FUNCTION(arrow_slice),
                                 FUNCTION(arrow_describe),
                                 {0}};
