#include "host/python/extension/binding.h"

#include "host/python/extension/dlpack.h"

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
    if (PyLong_CheckExact(axis) || !PyTuple_Check(axis)) {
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

// `name` keeps the interned `text` from one call to the next.
static PyObject *attribute(PyObject *object, const char *text, PyObject **name) {
    *name = *name ? *name : PyUnicode_InternFromString(text);
    return *name ? PyObject_GetAttr(object, *name) : NULL;
}

// False for a tensor that DLPack cannot describe as it stands, or that is on no device of ours.
static bool describe(const exchange_api *exchange, PyObject *tensor, rowbin_array *array) {
    static PyObject *name;
    PyObject *is_neg = attribute((PyObject *)Py_TYPE(tensor), "is_neg", &name);
    PyObject *negated = is_neg ? PyObject_CallFunctionObjArgs(is_neg, tensor, NULL) : NULL;
    bool described = negated == Py_False && exchange->describe_tensor(tensor, array) == 0;
    Py_XDECREF(negated);
    Py_XDECREF(is_neg);
    PyErr_Clear();
    return described &&
           (array->device.type == ROWBIN_DEVICE_CUDA || array->device.type == ROWBIN_DEVICE_CPU);
}

// Devices, and so their contexts, are never closed.
static bool find_context(PyObject *devices, int ordinal, handle *context) {
    static PyObject *name;
    PyObject *key = PyLong_FromLong(ordinal);
    PyObject *device = key ? PyObject_GetItem(devices, key) : NULL;
    PyObject *capsule = device ? attribute(device, "context", &name) : NULL;
    bool found = capsule && as_context(capsule, context);
    Py_XDECREF(capsule);
    Py_XDECREF(device);
    Py_XDECREF(key);
    return found;
}

static PyObject *mark_winners(const exchange_api *exchange, PyObject *devices,
                              rowbin_is_max_args args, PyObject *mask) {
    const rowbin_device where = args.x->device;
    bool on_gpu = where.type == ROWBIN_DEVICE_CUDA;
    handle context;
    rowbin_array described;
    void *stream = NULL;
    if (!find_context(devices, on_gpu ? where.id : -1, &context) ||
        exchange->describe_tensor(mask, &described) != 0 ||
        (on_gpu && exchange->current_stream(where.type, where.id, &stream) != 0)) {
        return NULL;
    }
    args.mask = &described;
    CALL(context.api->is_max(context.object, &args, stream, &error));
    return Py_NewRef(mask);
}

// A torch tensor's new mask, or None if it must go the general way. On a small tensor, as in a
// router's step, making views and finding the stream from Python would cost more than the launch.
static PyObject *torch_is_max(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    enum { EXCHANGE, EMPTY_LIKE, DEVICES, TENSOR, AXIS, ARGUMENTS };
    if (count != ARGUMENTS) {
        return PyErr_Format(PyExc_TypeError, "expected %d arguments, got %zd", ARGUMENTS, count);
    }
    rowbin_array x;
    request request = {.args = {.size = sizeof request.args, .x = &x}};
    const exchange_api *exchange = PyCapsule_GetPointer(args[EXCHANGE], EXCHANGE_CAPSULE);
    if (!exchange || !as_axes(args[AXIS], &request)) {
        return NULL;
    }
    if (!describe(exchange, args[TENSOR], &x)) {
        Py_RETURN_NONE;
    }
    // The exchange API can allocate too, but record_stream does nothing for such a tensor.
    PyObject *mask = PyObject_CallFunctionObjArgs(args[EMPTY_LIKE], args[TENSOR], NULL);
    PyObject *marked = mask ? mark_winners(exchange, args[DEVICES], request.args, mask) : NULL;
    Py_XDECREF(mask);
    return marked;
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

PyMethodDef is_max_functions[] = {
    FUNCTION(is_max),
    {"torch_is_max", (PyCFunction)(void (*)(void))torch_is_max, METH_FASTCALL, NULL},
    FUNCTION(fill_is_max),
    {0}};
