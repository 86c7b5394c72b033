// Staging a file, and the digest and file of staged arrays.
#include "host/python/extension/binding.h"

#include <errno.h>

#include "host/files/save.h"
#include "host/files/stage.h"

// The file code calls back on this thread, without the GIL. An exception stays set until it
// returns.
typedef struct caller {
    PyObject *read, *notes;
} caller;

static int64_t read_from_python(void *source, char *to, int64_t room) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *bytes = PyObject_CallFunction(((caller *)source)->read, "L", (long long)room);
    int64_t count = bytes ? PyBytes_Size(bytes) : -1;
    if (count > room) {
        PyErr_SetString(PyExc_ValueError, "the file's read() gave more than it was asked for");
        count = -1;
    } else if (count > 0) {
        memcpy(to, PyBytes_AsString(bytes), count);
    }
    Py_XDECREF(bytes);
    PyGILState_Release(gil);
    errno = EIO;
    return count;
}

static void keep_note(void *user, const char *message) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *note = PyErr_Occurred() ? NULL : PyUnicode_FromFormat("%s", message);
    if (note) {
        PyList_Append(((caller *)user)->notes, note);
        Py_DECREF(note);
    }
    PyGILState_Release(gil);
}

static PyObject *raise_file_error(const rowbin_error *error, int cause) {
    if (PyErr_Occurred()) {
        return NULL;
    }
    if (error->status != RB_FILE_FAILURE) {
        return raise_error(error);
    }
    PyObject *arguments = Py_BuildValue("iN", cause, PyUnicode_FromFormat("%s", error->message));
    if (arguments) {
        PyErr_SetObject(PyExc_OSError, arguments);
        Py_DECREF(arguments);
    }
    return NULL;
}

static bool read_options(PyObject *triples, rb_file_options *options) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(triples); i++) {
        const char *keyword, *name, *text;
        if (!PyArg_ParseTuple(PyTuple_GetItem(triples, i), "ssy", &keyword, &name, &text)) {
            return false;
        }
        const rb_option_spec *spec = rb_find_option(name);
        rowbin_error error;
        if (!spec) {
            return PyErr_Format(PyExc_TypeError, "stage() has no option '%s'", keyword);
        }
        if (rb_set_option(options, spec, text, &error) != ROWBIN_OK) {
            return raise_error(&error);
        }
    }
    return true;
}

// Gives (binner, bins, metadata); the binner is None if one was given.
static PyObject *stage(PyObject *module, PyObject *args) {
    handle context, like = {0};
    caller caller = {0};
    rb_file_options options = {0};
    rowbin_error error = {0};
    rb_watch watch = rb_watch_start(should_stop, NULL, &error);
    rb_read_request request = {.source = &caller,
                               .options = &options,
                               .listener = {.note = keep_note, .user = &caller},
                               .watch = &watch};
    PyObject *triples, *binner;
    if (!PyArg_ParseTuple(args, "O&yOO!OO!", as_context, &context, &request.name, &caller.read,
                          &PyTuple_Type, &triples, &binner, &PyList_Type, &caller.notes) ||
        !read_options(triples, &options) || (binner != Py_None && !as_binner(binner, &like))) {
        return NULL;
    }
    request.read = caller.read == Py_None ? NULL : read_from_python;
    rb_staged staged = {.api = context.api, .context = context.object, .binner = like.object};
    rb_dataset dataset = {0};
    PyThreadState *thread = begin_call();
    rowbin_status status = rb_read_for(&staged, &request, &dataset, &error);
    int cause = errno;
    status = status == ROWBIN_OK ? rb_stage(&staged, &dataset, &options, &error) : status;
    rb_dataset_free(&dataset);
    end_call(thread);
    staged.binner = like.object ? NULL : staged.binner;
    if (status != ROWBIN_OK || PyErr_Occurred()) {
        rb_staged_destroy(&staged);
        return raise_file_error(&error, cause);
    }
    return Py_BuildValue(
        "NNN", staged.binner ? adopt(BINNER, staged.api, staged.binner) : Py_NewRef(Py_None),
        adopt(BINS, staged.api, staged.bins), adopt(METADATA, staged.api, staged.metadata));
}

// Gives the two digests, and first saves the arrays if there is a path.
static PyObject *digest_and_save(PyObject *module, PyObject *args) {
    handle context;
    PyObject *pairs;
    const char *path = NULL;
    named_arrays state;
    if (!PyArg_ParseTuple(args, "O&O!|y", as_context, &context, &PyTuple_Type, &pairs, &path) ||
        !read_named_arrays(pairs, &state)) {
        return NULL;
    }
    rowbin_error error;
    rb_watch watch = rb_watch_start(should_stop, NULL, &error);
    rb_arrays arrays = {context.api, context.object, state.arrays, state.count, &watch};
    rb_digests digests;
    PyThreadState *thread = begin_call();
    rowbin_status status =
        path ? rb_save(arrays, path, &digests, &error) : rb_digest(arrays, &digests, &error);
    int cause = errno;
    end_call(thread);
    PyMem_Free(state.arrays);
    return status == ROWBIN_OK ? Py_BuildValue("ss", digests.data, digests.names)
                               : raise_file_error(&error, cause);
}

static PyObject *staged_format_version(PyObject *module, PyObject *args) {
    return PyLong_FromLong(RB_STAGED_FORMAT_VERSION);
}

PyMethodDef file_functions[] = {
    FUNCTION(stage), FUNCTION(digest_and_save), FUNCTION(staged_format_version), {0}};
