#include "host/python/extension/binding.h"

static PyObject *state_error;

static PyObject *exception_for(rowbin_status status) {
    switch (status) {
    case ROWBIN_BAD_ARGUMENT:
    case ROWBIN_WRONG_DEVICE:
    case ROWBIN_OVER_LIMIT: return PyExc_ValueError;
    case ROWBIN_BAD_TYPE: return PyExc_TypeError;
    case ROWBIN_OUT_OF_MEMORY: return PyExc_MemoryError;
    case ROWBIN_WRONG_STATE:
    case ROWBIN_UNSUPPORTED: return state_error;
    default: return PyExc_RuntimeError;
    }
}

PyObject *raise_error(const rowbin_error *error) {
    return PyErr_Format(exception_for(error->status), "%s", error->message);
}

static PyMethodDef *const FUNCTION_TABLES[] = {
    arrow_functions, binner_functions, bins_functions,     context_functions,   dlpack_functions,
    file_functions,  grower_functions, metadata_functions, operation_functions,
};

#define CONSTANT(name)                                                                             \
    { #name, ROWBIN_##name }

static const struct {
    const char *name;
    long value;
} CONSTANTS[] = {
    CONSTANT(ABSENT_IS_MISSING),
    CONSTANT(FIELD_INIT_SCORE),
    CONSTANT(FIELD_LABEL),
    CONSTANT(FIELD_QUERY_BOUNDARIES),
    CONSTANT(FIELD_QUERY_WEIGHT),
    CONSTANT(FIELD_WEIGHT),
    CONSTANT(IN_PLACE),
    CONSTANT(LAYOUT_AUTO),
    CONSTANT(LAYOUT_DENSE),
    CONSTANT(LAYOUT_SPARSE),
    CONSTANT(MAX_CHANNELS),
    CONSTANT(MAX_OUTPUTS),
    CONSTANT(QUERY_AS_BOUNDARIES),
    CONSTANT(QUERY_AS_IDS),
    CONSTANT(QUERY_AS_SIZES),
};

// Such a failure may be the data's (a newer format) or the process's (no GPU).
static int add_state_error(PyObject *module) {
    PyObject *bases = PyTuple_Pack(2, PyExc_RuntimeError, PyExc_ValueError);
    if (!bases) {
        return -1;
    }
    state_error = PyErr_NewExceptionWithDoc(
        "rowbin.StateError", "A call that this object, process or machine cannot serve.", bases,
        NULL);
    Py_DECREF(bases);
    return PyModule_AddObjectRef(module, "StateError", state_error);
}

static int fill_module(PyObject *module) {
    for (size_t i = 0; i < sizeof FUNCTION_TABLES / sizeof *FUNCTION_TABLES; i++) {
        if (PyModule_AddFunctions(module, FUNCTION_TABLES[i]) < 0) {
            return -1;
        }
    }
    for (size_t i = 0; i < sizeof CONSTANTS / sizeof *CONSTANTS; i++) {
        if (PyModule_AddIntConstant(module, CONSTANTS[i].name, CONSTANTS[i].value) < 0) {
            return -1;
        }
    }
    if (PyModule_AddStringConstant(module, "RELEASE", ROWBIN_RELEASE) < 0) {
        return -1;
    }
    return add_state_error(module) < 0 ? -1 : add_view_type(module);
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "rowbin._core", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && fill_module(module) < 0) {
        Py_CLEAR(module);
    }
    return module;
}
