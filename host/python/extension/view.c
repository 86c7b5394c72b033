// `_core.View`, the one form in which arrays enter and leave the extension.
#include "host/python/extension/binding.h"

#include <stdatomic.h>

struct keeper {
    atomic_long references;
    void (*release)(void *owner);
    void *owner;
};

keeper *keeper_create(void (*release)(void *owner), void *owner) {
    keeper *created = malloc(sizeof *created);
    if (!created) {
        release(owner);
        PyErr_NoMemory();
        return NULL;
    }
    *created = (keeper){1, release, owner};
    return created;
}

keeper *keeper_retain(keeper *keeper) {
    keeper->references++;
    return keeper;
}

void keeper_release(keeper *keeper) {
    if (keeper && --keeper->references == 0) {
        keeper->release(keeper->owner);
        free(keeper);
    }
}

static PyTypeObject *view_type;

PyObject *view_create(const rowbin_array *array, bool read_only, keeper *keeper) {
    view *self = (view *)PyType_GenericAlloc(view_type, array->ndim);
    if (!self) {
        return NULL;
    }
    int64_t *shape = self->shape_and_strides, *strides = shape + array->ndim, step = 1;
    for (int axis = array->ndim - 1; axis >= 0; axis--) {
        shape[axis] = array->shape[axis];
        strides[axis] = array->strides ? array->strides[axis] : step;
        step *= shape[axis];
    }
    self->keeper = keeper_retain(keeper);
    self->read_only = read_only;
    self->array = (rowbin_array){
        .data = array->data ? (char *)array->data + array->byte_offset : NULL,
        .device = array->device,
        .ndim = array->ndim,
        .dtype = array->dtype,
        .shape = shape,
        .strides = strides,
    };
    return (PyObject *)self;
}

// A foreign deleter may run Python code, which must not see an exception on its way up.
static void view_destroy(PyObject *self) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    keeper_release(((view *)self)->keeper);
    PyErr_Restore(type, value, traceback);
    PyObject_Free(self);
    Py_DECREF(view_type);
}

static const rowbin_array *array_of(PyObject *self) { return &((view *)self)->array; }

int as_array(PyObject *view_or_none, void *to) {
    if (view_or_none != Py_None && Py_TYPE(view_or_none) != view_type) {
        PyErr_SetString(PyExc_TypeError, "expected a view");
        return 0;
    }
    *(const rowbin_array **)to = view_or_none == Py_None ? NULL : array_of(view_or_none);
    return 1;
}

int as_extents(PyObject *tuple, void *to) {
    extents *list = to;
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count > ROWBIN_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "%zd axes are over the limit of %d", count, ROWBIN_MAX_RANK);
        return 0;
    }
    for (list->count = 0; list->count < count && !PyErr_Occurred(); list->count++) {
        list->values[list->count] = PyLong_AsLongLong(PyTuple_GetItem(tuple, list->count));
    }
    return !PyErr_Occurred();
}

PyObject *tuple_of(const int64_t *numbers, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

static PyObject *get_shape(PyObject *self, void *unused) {
    return tuple_of(array_of(self)->shape, array_of(self)->ndim);
}

static PyObject *get_strides(PyObject *self, void *unused) {
    return tuple_of(array_of(self)->strides, array_of(self)->ndim);
}

static PyObject *get_dtype(PyObject *self, void *unused) {
    return Py_BuildValue("BB", array_of(self)->dtype.code, array_of(self)->dtype.bits);
}

static PyObject *get_address(PyObject *self, void *unused) {
    return PyLong_FromVoidPtr(array_of(self)->data);
}

static PyObject *get_ordinal(PyObject *self, void *unused) {
    rowbin_device device = array_of(self)->device;
    bool on_gpu = device.type == ROWBIN_DEVICE_CUDA || device.type == ROWBIN_DEVICE_CUDA_MANAGED;
    return PyLong_FromLong(on_gpu ? device.id : -1);
}

static PyObject *get_read_only(PyObject *self, void *unused) {
    return PyBool_FromLong(((view *)self)->read_only);
}

static PyObject *recast(PyObject *self, PyObject *args) {
    const view *old = (view *)self;
    rowbin_array array = old->array;
    extents shape, strides;
    if (!PyArg_ParseTuple(args, "(BB)O&O&|K", &array.dtype.code, &array.dtype.bits, as_extents,
                          &shape, as_extents, &strides, &array.byte_offset)) {
        return NULL;
    }
    array.ndim = shape.count;
    array.shape = shape.values;
    array.strides = strides.values;
    return view_create(&array, old->read_only, old->keeper);
}

int add_view_type(PyObject *module) {
    static PyGetSetDef attributes[] = {{"shape", .get = get_shape},
                                       {"strides", .get = get_strides},
                                       {"dtype", .get = get_dtype},
                                       {"address", .get = get_address},
                                       {"ordinal", .get = get_ordinal},
                                       {"read_only", .get = get_read_only},
                                       {0}};
    static PyMethodDef methods[] = {
        FUNCTION(recast), {"to_capsule", view_to_capsule, METH_VARARGS, NULL}, {0}};
    static PyType_Slot slots[] = {
        {Py_tp_dealloc, view_destroy}, {Py_tp_getset, attributes}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"rowbin._core.View", sizeof(view), 2 * sizeof(int64_t),
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    view_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return view_type ? PyModule_AddType(module, view_type) : -1;
}
