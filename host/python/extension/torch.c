// `is_max(x, axis)` of a contiguous torch tensor, in one step. On a small tensor, as in a router's
// step, making views and a result from Python would take twice as long as the launch.
#include "host/python/extension/binding.h"

#include "host/python/extension/dlpack.h"

// What Python hands over when it first sees a tensor.
static struct {
    PyObject *keeping_all_alive;
    PyObject *tensor_type, *is_neg, *get_dtype, *current_gpu;
    // (shape, strides, dtype) to a tensor. DLPack's allocator is slower, and record_stream does
    // nothing for its tensors.
    PyObject *empty_on_cpu, *empty_on_current_gpu;
    PyObject *context_of; // an ordinal
    const exchange_api *exchange;
} torch;

static PyObject *meet_torch(PyObject *module, PyObject *args) {
    if (torch.exchange) {
        Py_RETURN_NONE;
    }
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "OOOOOOOO", &capsule, &torch.tensor_type, &torch.is_neg,
                          &torch.get_dtype, &torch.current_gpu, &torch.empty_on_cpu,
                          &torch.empty_on_current_gpu, &torch.context_of)) {
        return NULL;
    }
    torch.keeping_all_alive = Py_NewRef(args);
    torch.exchange = PyCapsule_GetPointer(capsule, EXCHANGE_CAPSULE);
    return torch.exchange ? Py_NewRef(Py_None) : NULL;
}

// The integer or bool that `function` gives, or -1. A NULL argument means none.
static long ask(PyObject *function, PyObject *argument) {
    PyObject *answer = PyObject_CallFunctionObjArgs(function, argument, NULL);
    long number = answer ? PyLong_AsLong(answer) : -1;
    Py_XDECREF(answer);
    return number;
}

static bool is_contiguous(const rowbin_array *x) {
    int64_t step = 1;
    for (int axis = x->ndim - 1; axis >= 0; step *= x->shape[axis--]) {
        if (x->strides[axis] != step && x->shape[axis] != 1) {
            return false;
        }
    }
    return true;
}

static bool describe_if_plain(PyObject *tensor, rowbin_array *x) {
    return ask(torch.is_neg, tensor) == 0 && torch.exchange->describe_tensor(tensor, x) == 0 &&
           is_contiguous(x) &&
           (x->device.type == ROWBIN_DEVICE_CPU ||
            (x->device.type == ROWBIN_DEVICE_CUDA && x->device.id == ask(torch.current_gpu, NULL)));
}

static PyObject *empty_like(PyObject *tensor, const rowbin_array *x) {
    PyObject *empty =
        x->device.type == ROWBIN_DEVICE_CPU ? torch.empty_on_cpu : torch.empty_on_current_gpu;
    PyObject *shape = tuple_of(x->shape, x->ndim);
    PyObject *strides = shape ? tuple_of(x->strides, x->ndim) : NULL;
    PyObject *dtype = strides ? PyObject_CallFunctionObjArgs(torch.get_dtype, tensor, NULL) : NULL;
    PyObject *made =
        dtype ? PyObject_CallFunctionObjArgs(empty, shape, strides, dtype, NULL) : NULL;
    Py_XDECREF(dtype);
    Py_XDECREF(strides);
    Py_XDECREF(shape);
    return made;
}

// Contexts are never destroyed, so the last one can be remembered.
static bool find_context(int ordinal, handle *context) {
    static handle last;
    static int last_ordinal;
    if (last.object && ordinal == last_ordinal) {
        *context = last;
        return true;
    }
    PyObject *capsule = PyObject_CallFunction(torch.context_of, "i", ordinal);
    bool found = capsule && as_context(capsule, context);
    Py_XDECREF(capsule);
    if (found) {
        last = *context;
        last_ordinal = ordinal;
    }
    return found;
}

static PyObject *mark_winners(const rowbin_array *x, const int32_t *axis, PyObject *mask_tensor) {
    bool on_gpu = x->device.type == ROWBIN_DEVICE_CUDA;
    handle context;
    rowbin_array mask;
    void *stream = NULL;
    if (!find_context(on_gpu ? x->device.id : -1, &context) ||
        torch.exchange->describe_tensor(mask_tensor, &mask) != 0 ||
        (on_gpu && torch.exchange->current_stream(x->device.type, x->device.id, &stream) != 0)) {
        return NULL;
    }
    rowbin_is_max_args args = {
        .size = sizeof args, .x = x, .axes = axis, .axis_count = axis != NULL, .mask = &mask};
    CALL(context.api->is_max(context.object, &args, stream, &error));
    return Py_NewRef(mask_tensor);
}

// (x, axis) to a new mask, or to None if the call must go the general way, which also says what is
// wrong with a bad argument.
static PyObject *torch_is_max(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    if (count != 2 || !torch.exchange || (PyObject *)Py_TYPE(args[0]) != torch.tensor_type ||
        (args[1] != Py_None && !PyLong_CheckExact(args[1]))) {
        Py_RETURN_NONE;
    }
    long given = args[1] == Py_None ? 0 : PyLong_AsLong(args[1]);
    int32_t axis = (int32_t)given;
    rowbin_array x;
    if (axis != given || PyErr_Occurred() || !describe_if_plain(args[0], &x)) {
        PyErr_Clear();
        Py_RETURN_NONE;
    }
    PyObject *mask = empty_like(args[0], &x);
    PyObject *marked = mask ? mark_winners(&x, args[1] == Py_None ? NULL : &axis, mask) : NULL;
    Py_XDECREF(mask);
    return marked;
}

PyMethodDef torch_functions[] = {
    FUNCTION(meet_torch),
    {"torch_is_max", (PyCFunction)(void (*)(void))torch_is_max, METH_FASTCALL, NULL},
    {0}};
