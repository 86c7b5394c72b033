#include "host/python/extension/binding.h"

static PyObject *metadata_create(PyObject *module, PyObject *args) {
    handle context;
    if (!PyArg_ParseTuple(args, "O&", as_context, &context)) {
        return NULL;
    }
    rowbin_metadata *metadata;
    CALL(context.api->metadata_create(context.object, &metadata, &error));
    return adopt(METADATA, context.api, metadata);
}

static PyObject *metadata_init(PyObject *module, PyObject *args) {
    handle metadata;
    void *stream;
    rowbin_metadata_fields fields = {.size = sizeof fields};
    if (!PyArg_ParseTuple(args, "O&O&LO&O&O&O&O&", as_metadata, &metadata, as_address, &stream,
                          &fields.rows, as_array, &fields.label, as_array, &fields.weight, as_array,
                          &fields.queries, as_array, &fields.query_weight, as_array,
                          &fields.init_score)) {
        return NULL;
    }
    CALL(metadata.api->metadata_init(metadata.object, &fields, stream, &error));
    Py_RETURN_NONE;
}

// The label, the weights or the init scores.
static PyObject *metadata_set(PyObject *module, PyObject *args) {
    handle metadata;
    void *stream;
    uint32_t flags;
    int field;
    const rowbin_array *array;
    if (!PyArg_ParseTuple(args, "O&O&IiO&", as_metadata, &metadata, as_address, &stream, &flags,
                          &field, as_array, &array)) {
        return NULL;
    }
    const rowbin_api *api = metadata.api;
    CALL((field == ROWBIN_FIELD_LABEL ? api->metadata_set_label
          : field == ROWBIN_FIELD_WEIGHT
              ? api->metadata_set_weights
              : api->metadata_set_init_score)(metadata.object, array, flags, stream, &error));
    Py_RETURN_NONE;
}

static PyObject *metadata_set_query(PyObject *module, PyObject *args) {
    handle metadata;
    void *stream;
    uint32_t flags;
    int form;
    const rowbin_array *queries, *weight;
    if (!PyArg_ParseTuple(args, "O&O&IiO&O&", as_metadata, &metadata, as_address, &stream, &flags,
                          &form, as_array, &queries, as_array, &weight)) {
        return NULL;
    }
    CALL(metadata.api->metadata_set_query(metadata.object, queries, form, weight, flags, stream,
                                          &error));
    Py_RETURN_NONE;
}

static PyObject *metadata_get(PyObject *module, PyObject *args) {
    handle metadata;
    int field;
    if (!PyArg_ParseTuple(args, "O&i", as_metadata, &metadata, &field)) {
        return NULL;
    }
    rowbin_export *array;
    CALL(metadata.api->metadata_get(metadata.object, field, &array, &error));
    return view_adopt(array);
}

static PyObject *metadata_get_info(PyObject *module, PyObject *args) {
    handle metadata;
    if (!PyArg_ParseTuple(args, "O&", as_metadata, &metadata)) {
        return NULL;
    }
    rowbin_metadata_info info = {.size = sizeof info};
    CALL(metadata.api->metadata_get_info(metadata.object, &info, &error));
    return Py_BuildValue("LLi", info.rows, info.queries, info.classes);
}

static PyObject *metadata_get_state(PyObject *module, PyObject *args) {
    handle metadata;
    if (!PyArg_ParseTuple(args, "O&", as_metadata, &metadata)) {
        return NULL;
    }
    rowbin_state *state;
    CALL(metadata.api->metadata_get_state(metadata.object, &state, &error));
    return state_adopt(state);
}

static PyObject *rebuild(handle context, void *stream, named_arrays state) {
    rowbin_metadata *metadata;
    CALL(context.api->metadata_from_state(context.object, state.arrays, state.count, stream,
                                          &metadata, &error));
    return adopt(METADATA, context.api, metadata);
}

static PyObject *metadata_from_state(PyObject *module, PyObject *args) {
    return from_state(args, rebuild);
}

static PyObject *metadata_concatenate(PyObject *module, PyObject *args) {
    HANDLES(parts);
    if (!read_handles(METADATA, args, &parts)) {
        return NULL;
    }
    rowbin_metadata *metadata;
    CALL(parts.api->metadata_concatenate((const rowbin_metadata *const *)parts.objects, parts.count,
                                         NULL, &metadata, &error));
    return adopt(METADATA, parts.api, metadata);
}

static PyObject *metadata_take(PyObject *module, PyObject *args) {
    handle metadata;
    void *stream;
    const rowbin_array *rows;
    if (!PyArg_ParseTuple(args, "O&O&O&", as_metadata, &metadata, as_address, &stream, as_array,
                          &rows)) {
        return NULL;
    }
    rowbin_metadata *taken;
    CALL(metadata.api->metadata_take(metadata.object, rows, stream, &taken, &error));
    return adopt(METADATA, metadata.api, taken);
}

PyMethodDef metadata_functions[] = {FUNCTION(metadata_concatenate),
                                    FUNCTION(metadata_take),
                                    FUNCTION(metadata_create),
                                    FUNCTION(metadata_init),
                                    FUNCTION(metadata_set),
                                    FUNCTION(metadata_set_query),
                                    FUNCTION(metadata_get),
                                    FUNCTION(metadata_get_info),
                                    FUNCTION(metadata_get_state),
                                    FUNCTION(metadata_from_state),
                                    {0}};
