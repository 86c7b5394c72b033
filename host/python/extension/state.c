// An object's named arrays, out and in.
#include "host/python/extension/binding.h"

static void release_state(void *owner) {
    rowbin_state *state = owner;
    state->release(state);
}

PyObject *state_adopt(rowbin_state *state) {
    keeper *keeper = keeper_create(release_state, state);
    PyObject *views = keeper ? PyDict_New() : NULL;
    for (int64_t i = 0; views && i < state->count; i++) {
        PyObject *item = view_create(&state->arrays[i].array, true, keeper);
        if (!item || PyDict_SetItemString(views, state->arrays[i].name, item) < 0) {
            Py_CLEAR(views);
        }
        Py_XDECREF(item);
    }
    keeper_release(keeper);
    return views;
}

static bool read_pairs(PyObject *pairs, named_arrays state) {
    for (int64_t i = 0; i < state.count; i++) {
        const rowbin_array *array;
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, i), "sO&", &state.arrays[i].name, as_array,
                              &array)) {
            return false;
        }
        state.arrays[i].array = array ? *array : (rowbin_array){0};
    }
    return true;
}

bool read_named_arrays(PyObject *pairs, named_arrays *state) {
    state->count = PyTuple_Size(pairs);
    state->arrays = PyMem_Calloc(state->count, sizeof *state->arrays);
    if (!state->arrays) {
        return PyErr_NoMemory();
    }
    if (!read_pairs(pairs, *state)) {
        PyMem_Free(state->arrays);
        return false;
    }
    return true;
}

PyObject *from_state(PyObject *args,
                     PyObject *(*rebuild)(handle context, void *stream, named_arrays state)) {
    handle context;
    void *stream;
    PyObject *pairs;
    if (!PyArg_ParseTuple(args, "O&O&O!", as_context, &context, as_address, &stream, &PyTuple_Type,
                          &pairs)) {
        return NULL;
    }
    named_arrays state;
    if (!read_named_arrays(pairs, &state)) {
        return NULL;
    }
    PyObject *object = rebuild(context, stream, state);
    PyMem_Free(state.arrays);
    return object;
}
