#include "host/python/extension/binding.h"

// The arguments, with room for their axes.
typedef struct request {
    rowbin_is_max_args args;
    int32_t axes[ROWBIN_MAX_RANK];
} request;

// An "O&" converter of NumPy's `axis` (None, an integer or a tuple) into a request.
static int as_axes(PyObject *axis, void *to) {
    request *request = to;
    extents given = {.count = 1};
    if (axis == Py_None) {
        return 1;
    }
    if (!PyTuple_Check(axis)) {
        given.values[0] = PyLong_AsLongLong(axis);
    } else {
        as_extents(axis, &given);
    }
    for (int i = 0; !PyErr_Occurred() && i < given.count; i++) {
        request->axes[i] = (int32_t)given.values[i];
        if (request->axes[i] != given.values[i]) {
            PyErr_SetNone(PyExc_OverflowError);
        }
    }
    if (!PyErr_Occurred()) {
        request->args.axes = given.count > 0 ? request->axes : NULL;
        request->args.axis_count = given.count;
        request->args.flags |= given.count > 0 ? 0 : ROWBIN_NO_AXES;
        return 1;
    }
    bool mistyped = PyErr_ExceptionMatches(PyExc_TypeError);
    PyErr_Format(mistyped ? PyExc_TypeError : PyExc_ValueError, "axis is %R, %s", axis,
                 mistyped ? "but must be None, an integer or a tuple of them" : "out of range");
    return 0;
}

static PyObject *is_max(PyObject *module, PyObject *args) {
    handle context;
    void *stream;
    request request = {.args = {.size = sizeof request.args}};
    rowbin_is_max_args *call = &request.args;
    if (!PyArg_ParseTuple(args, "O&O&IO&O&O&O&O&", as_context, &context, as_address, &stream,
                          &call->flags, as_array, &call->x, as_axes, &request, as_array,
                          &call->offsets, as_array, &call->mask, as_array, &call->index)) {
        return NULL;
    }
    CALL(context.api->is_max(context.object, call, stream, &error));
    Py_RETURN_NONE;
}

static PyObject *fill_is_max(PyObject *module, PyObject *args) {
    handle context;
    void *stream;
    uint32_t flags;
    const rowbin_array *out, *index_array;
    long long index;
    if (!PyArg_ParseTuple(args, "O&O&IO&LO&", as_context, &context, as_address, &stream, &flags,
                          as_array, &out, &index, as_array, &index_array)) {
        return NULL;
    }
    CALL(context.api->fill_is_max(context.object, out, index, index_array, flags, stream, &error));
    Py_RETURN_NONE;
}

PyMethodDef is_max_functions[] = {FUNCTION(is_max), FUNCTION(fill_is_max), {0}};
