// Loading a build, opening a device, and its memory.
#include "host/python/extension/binding.h"

#include "rowbin_loader.h"

// (backend, path, usable, reason) of one candidate, and how many there are.
static PyObject *get_verdict(PyObject *module, PyObject *args) {
    int candidate;
    if (!PyArg_ParseTuple(args, "i", &candidate)) {
        return NULL;
    }
    rowbin_load_options options = {.size = sizeof options, .backend = "auto"};
    rowbin_verdict verdict = {.size = sizeof verdict};
    CALL(rowbin_get_verdict(&options, candidate, &verdict, &error));
    return Py_BuildValue("(sNNN)i", verdict.backend, PyUnicode_DecodeFSDefault(verdict.path),
                         PyBool_FromLong(verdict.api != NULL),
                         PyUnicode_DecodeFSDefault(verdict.reason.message), verdict.candidates);
}

static PyObject *preferred_backend(PyObject *module, PyObject *args) {
    const rowbin_api *api;
    CALL(rowbin_load(NULL, &api, &error));
    return PyUnicode_FromString(api->backend);
}

// The context, its table's address and its own.
static PyObject *context_create(PyObject *module, PyObject *args) {
    rowbin_load_options load = {.size = sizeof load};
    PyObject *lender;
    if (!PyArg_ParseTuple(args, "siO", &load.backend, &load.device, &lender)) {
        return NULL;
    }
    rowbin_context_options options = {
        .size = sizeof options, .device = load.device, .should_stop = should_stop};
    const rowbin_api *api;
    rowbin_context *context;
    CALL(rowbin_load(&load, &api, &error));
    if (lender != Py_None && !use_allocator(lender, api, &options)) {
        return NULL;
    }
    CALL(api->context_create(&options, &context, &error));
    return Py_BuildValue("NNN", adopt(CONTEXT, api, context), PyLong_FromVoidPtr((void *)api),
                         PyLong_FromVoidPtr(context));
}

static PyObject *allocate(PyObject *module, PyObject *args) {
    handle context;
    rowbin_dtype dtype = {.lanes = 1};
    extents shape;
    if (!PyArg_ParseTuple(args, "O&(BB)O&", as_context, &context, &dtype.code, &dtype.bits,
                          as_extents, &shape)) {
        return NULL;
    }
    rowbin_export *array;
    CALL(context.api->allocate(context.object, &dtype, shape.count, shape.values, &array, &error));
    return view_adopt(array);
}

static PyObject *copy(PyObject *module, PyObject *args) {
    handle context;
    void *to, *from, *stream;
    unsigned long long bytes;
    if (!PyArg_ParseTuple(args, "O&O&O&KO&", as_context, &context, as_address, &to, as_address,
                          &from, &bytes, as_address, &stream)) {
        return NULL;
    }
    CALL(context.api->copy(context.object, to, from, bytes, stream, &error));
    Py_RETURN_NONE;
}

static PyObject *synchronize(PyObject *module, PyObject *args) {
    handle context;
    void *stream;
    if (!PyArg_ParseTuple(args, "O&O&", as_context, &context, as_address, &stream)) {
        return NULL;
    }
    CALL(context.api->synchronize(context.object, stream, &error));
    Py_RETURN_NONE;
}

PyMethodDef context_functions[] = {FUNCTION(get_verdict),
                                   FUNCTION(preferred_backend),
                                   FUNCTION(context_create),
                                   FUNCTION(allocate),
                                   FUNCTION(copy),
                                   FUNCTION(synchronize),
                                   {0}};
