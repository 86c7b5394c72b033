// A capsule's pointer is the object, its context the table, and its name the kind.
#include "host/python/extension/binding.h"

static const char *const KIND_NAMES[] = {[CONTEXT] = "rowbin.context",
                                         [METADATA] = "rowbin.metadata",
                                         [BINNER] = "rowbin.binner",
                                         [BINS] = "rowbin.bins",
                                         [GROWER] = "rowbin.grower"};

static void destroy(handle_kind kind, const rowbin_api *api, void *object) {
    switch (kind) {
    case CONTEXT: api->context_destroy(object); break;
    case METADATA: api->metadata_destroy(object); break;
    case BINNER: api->binner_destroy(object); break;
    case BINS: api->bins_destroy(object); break;
    case GROWER: api->grower_destroy(object); break;
    }
}

static void destroy_capsule(PyObject *capsule) {
    const char *name = PyCapsule_GetName(capsule);
    handle_kind kind = CONTEXT;
    while (kind < GROWER && KIND_NAMES[kind] != name) {
        kind++;
    }
    destroy(kind, PyCapsule_GetContext(capsule), PyCapsule_GetPointer(capsule, name));
}

PyObject *adopt(handle_kind kind, const rowbin_api *api, void *object) {
    PyObject *capsule = PyCapsule_New(object, KIND_NAMES[kind], destroy_capsule);
    if (capsule) {
        PyCapsule_SetContext(capsule, (void *)api);
    } else {
        destroy(kind, api, object);
    }
    return capsule;
}

static int as_handle(handle_kind kind, PyObject *capsule, handle *to) {
    to->object = PyCapsule_GetPointer(capsule, KIND_NAMES[kind]);
    to->api = to->object ? PyCapsule_GetContext(capsule) : NULL;
    return to->object != NULL;
}

int as_context(PyObject *capsule, void *to) { return as_handle(CONTEXT, capsule, to); }
int as_metadata(PyObject *capsule, void *to) { return as_handle(METADATA, capsule, to); }
int as_binner(PyObject *capsule, void *to) { return as_handle(BINNER, capsule, to); }
int as_bins(PyObject *capsule, void *to) { return as_handle(BINS, capsule, to); }
int as_grower(PyObject *capsule, void *to) { return as_handle(GROWER, capsule, to); }

int as_address(PyObject *number, void *to) {
    void *address = *(void **)to = PyLong_AsVoidPtr(number);
    return address || !PyErr_Occurred();
}

bool read_handles(handle_kind kind, PyObject *tuple, handles *to) {
    to->count = PyTuple_Size(tuple);
    if (to->count <= 0) {
        return to->count == 0 && PyErr_Format(PyExc_ValueError, "there must be at least one part");
    }
    to->objects = PyMem_Calloc(to->count, sizeof(void *));
    for (Py_ssize_t i = 0; to->objects && i < to->count; i++) {
        handle part;
        if (!as_handle(kind, PyTuple_GetItem(tuple, i), &part)) {
            return false;
        }
        if (i > 0 && part.api != to->api) {
            return PyErr_Format(PyExc_ValueError, "parts[%zd] is on another device than parts[0]",
                                i);
        }
        to->api = part.api;
        to->objects[i] = part.object;
    }
    return to->objects || PyErr_NoMemory();
}
