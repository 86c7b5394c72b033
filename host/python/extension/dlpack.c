// Views from and to DLPack tensors.
#include "host/python/extension/binding.h"

#include "host/python/extension/dlpack.h"

static const char VERSIONED[] = "dltensor_versioned", LEGACY[] = "dltensor";

static void delete_versioned(void *owner) {
    rowbin_export *tensor = owner;
    if (tensor->deleter) {
        tensor->deleter(tensor);
    }
}

static void delete_legacy(void *owner) {
    legacy_tensor *tensor = owner;
    if (tensor->deleter) {
        tensor->deleter(tensor);
    }
}

static PyObject *view_owning(const rowbin_array *array, bool read_only, void (*delete)(void *),
                             void *tensor) {
    keeper *keeper = keeper_create(delete, tensor);
    PyObject *created = keeper ? view_create(array, read_only, keeper) : NULL;
    keeper_release(keeper);
    return created;
}

PyObject *view_adopt(rowbin_export *exported) {
    if (!exported) {
        return Py_NewRef(Py_None);
    }
    uint32_t major = exported->dlpack_major;
    if (major != 1) {
        delete_versioned(exported);
        return PyErr_Format(PyExc_BufferError, "got DLPack %u, but asked for version 1", major);
    }
    // What is written to a copy would never reach the array.
    bool read_only = exported->flags & (ROWBIN_EXPORT_READ_ONLY | EXPORT_IS_COPIED);
    return view_owning(&exported->array, read_only, delete_versioned, exported);
}

// Renaming a capsule tells its destructor that the tensor has been taken.
static PyObject *view_from_capsule(PyObject *module, PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, VERSIONED)) {
        rowbin_export *tensor = PyCapsule_GetPointer(capsule, VERSIONED);
        PyCapsule_SetName(capsule, "used_dltensor_versioned");
        return view_adopt(tensor);
    }
    if (PyCapsule_IsValid(capsule, LEGACY)) {
        legacy_tensor *tensor = PyCapsule_GetPointer(capsule, LEGACY);
        PyCapsule_SetName(capsule, "used_dltensor");
        return view_owning(&tensor->array, false, delete_legacy, tensor);
    }
    return PyErr_Format(PyExc_TypeError, "__dlpack__ gave %R, not an unused DLPack capsule",
                        capsule);
}

int as_exchange(PyObject *capsule, void *to) {
    const exchange_api *exchange = PyCapsule_GetPointer(capsule, EXCHANGE_CAPSULE);
    while (exchange && exchange->dlpack_major != 1) {
        exchange = exchange->older_api;
    }
    if (!exchange) {
        PyErr_SetString(PyExc_BufferError, "expected an exchange table of DLPack 1");
    }
    *(const exchange_api **)to = exchange;
    return exchange != NULL;
}

static PyObject *can_exchange(PyObject *module, PyObject *capsule) {
    const exchange_api *exchange;
    bool found = as_exchange(capsule, (void *)&exchange);
    PyErr_Clear();
    return PyBool_FromLong(found);
}

static PyObject *exchange_view(PyObject *module, PyObject *args) {
    const exchange_api *exchange;
    PyObject *tensor;
    if (!PyArg_ParseTuple(args, "O&O", as_exchange, &exchange, &tensor)) {
        return NULL;
    }
    rowbin_export *exported;
    return exchange->export_tensor(tensor, &exported) == 0 ? view_adopt(exported) : NULL;
}

static PyObject *exchange_stream(PyObject *module, PyObject *args) {
    const exchange_api *exchange;
    int ordinal;
    if (!PyArg_ParseTuple(args, "O&i", as_exchange, &exchange, &ordinal)) {
        return NULL;
    }
    void *stream;
    return exchange->current_stream(ROWBIN_DEVICE_CUDA, ordinal, &stream) == 0
               ? PyLong_FromVoidPtr(stream)
               : NULL;
}

// A tensor that we lend out, of either kind.
typedef struct loan {
    union {
        rowbin_export versioned;
        legacy_tensor legacy;
    };
    int64_t shape_and_strides[];
} loan;

static void end_versioned_loan(rowbin_export *tensor) {
    keeper_release(tensor->manager);
    free(tensor);
}

static void end_legacy_loan(legacy_tensor *tensor) {
    keeper_release(tensor->manager);
    free(tensor);
}

static void destroy_if_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, VERSIONED)) {
        end_versioned_loan(PyCapsule_GetPointer(capsule, VERSIONED));
    } else if (PyCapsule_IsValid(capsule, LEGACY)) {
        end_legacy_loan(PyCapsule_GetPointer(capsule, LEGACY));
    }
}

PyObject *view_to_capsule(PyObject *self, PyObject *args) {
    int versioned, is_copy;
    if (!PyArg_ParseTuple(args, "pp", &versioned, &is_copy)) {
        return NULL;
    }
    const view *source = (view *)self;
    rowbin_array array = source->array;
    size_t extent_bytes = 2 * sizeof(int64_t) * array.ndim;
    loan *lent = malloc(sizeof *lent + extent_bytes);
    if (!lent) {
        return PyErr_NoMemory();
    }
    array.shape = memcpy(lent->shape_and_strides, source->shape_and_strides, extent_bytes);
    array.strides = array.shape + array.ndim;
    if (versioned) {
        lent->versioned =
            (rowbin_export){.dlpack_major = 1,
                            .manager = source->keeper,
                            .deleter = end_versioned_loan,
                            .flags = is_copy ? EXPORT_IS_COPIED : ROWBIN_EXPORT_READ_ONLY,
                            .array = array};
    } else {
        lent->legacy = (legacy_tensor){array, source->keeper, end_legacy_loan};
    }
    PyObject *capsule = PyCapsule_New(lent, versioned ? VERSIONED : LEGACY, destroy_if_unused);
    if (capsule) {
        keeper_retain(source->keeper);
    } else {
        free(lent);
    }
    return capsule;
}

PyMethodDef dlpack_functions[] = {{"view_from_capsule", view_from_capsule, METH_O, NULL},
                                  {"can_exchange", can_exchange, METH_O, NULL},
                                  FUNCTION(exchange_view),
                                  FUNCTION(exchange_stream),
                                  {0}};
