#include "host/python/extension/binding.h"

// An "O&" converter of (row_ptr, values, feature_offsets, omitted_bins[, slots, max_bins]).
static int as_row_wise(PyObject *tuple, void *to) {
    rowbin_row_wise_arrays *arrays = to;
    *arrays = (rowbin_row_wise_arrays){.size = sizeof *arrays};
    return PyArg_ParseTuple(tuple, "O&O&O&O&|LL", as_array, &arrays->row_ptr, as_array,
                            &arrays->values, as_array, &arrays->feature_offsets, as_array,
                            &arrays->omitted_bins, &arrays->slots, &arrays->max_bins);
}

int as_layout(PyObject *tuple, void *to) {
    rowbin_transform_options *options = to;
    *options = (rowbin_transform_options){.size = sizeof *options};
    return PyArg_ParseTuple(tuple, "iii", &options->layout, &options->value_bits,
                            &options->row_ptr_bits);
}

static PyObject *bins_import(PyObject *module, PyObject *args) {
    handle context;
    void *stream;
    rowbin_row_wise_arrays arrays;
    if (!PyArg_ParseTuple(args, "O&O&O&", as_context, &context, as_address, &stream, as_row_wise,
                          &arrays)) {
        return NULL;
    }
    rowbin_bins *bins;
    CALL(context.api->bins_import(context.object, &arrays, stream, &bins, &error));
    return adopt(BINS, context.api, bins);
}

static PyObject *bins_borrow(PyObject *module, PyObject *args) {
    handle context;
    rowbin_row_wise_arrays arrays;
    if (!PyArg_ParseTuple(args, "O&O&", as_context, &context, as_row_wise, &arrays)) {
        return NULL;
    }
    rowbin_bins *bins;
    CALL(context.api->bins_borrow(context.object, &arrays, &bins, &error));
    return adopt(BINS, context.api, bins);
}

// In the order that as_row_wise takes.
static PyObject *bins_get_row_wise_data(PyObject *module, PyObject *args) {
    handle bins;
    if (!PyArg_ParseTuple(args, "O&", as_bins, &bins)) {
        return NULL;
    }
    rowbin_row_wise_data data = {.size = sizeof data};
    CALL(bins.api->bins_get_row_wise_data(bins.object, &data, &error));
    return Py_BuildValue("NNNNLL", view_adopt(data.row_ptr), view_adopt(data.values),
                         view_adopt(data.feature_offsets), view_adopt(data.omitted_bins),
                         data.slots, data.max_bins);
}

static PyObject *bins_get_state(PyObject *module, PyObject *args) {
    handle bins;
    if (!PyArg_ParseTuple(args, "O&", as_bins, &bins)) {
        return NULL;
    }
    rowbin_state *state;
    CALL(bins.api->bins_get_state(bins.object, &state, &error));
    return state_adopt(state);
}

static PyObject *rebuild(handle context, void *stream, named_arrays state) {
    rowbin_bins *bins;
    CALL(context.api->bins_from_state(context.object, state.arrays, state.count, stream, &bins,
                                      &error));
    return adopt(BINS, context.api, bins);
}

static PyObject *bins_from_state(PyObject *module, PyObject *args) {
    return from_state(args, rebuild);
}

static PyObject *bins_take(PyObject *module, PyObject *args) {
    handle bins;
    void *stream;
    const rowbin_array *rows;
    if (!PyArg_ParseTuple(args, "O&O&O&", as_bins, &bins, as_address, &stream, as_array, &rows)) {
        return NULL;
    }
    rowbin_bins *taken;
    CALL(bins.api->bins_take(bins.object, rows, stream, &taken, &error));
    return adopt(BINS, bins.api, taken);
}

static PyObject *bins_concatenate(PyObject *module, PyObject *args) {
    PyObject *tuple;
    HANDLES(parts);
    rowbin_transform_options options;
    if (!PyArg_ParseTuple(args, "OO&", &tuple, as_layout, &options) ||
        !read_handles(BINS, tuple, &parts)) {
        return NULL;
    }
    rowbin_bins *bins;
    CALL(parts.api->bins_concatenate((const rowbin_bins *const *)parts.objects, parts.count,
                                     &options, NULL, &bins, &error));
    return adopt(BINS, parts.api, bins);
}

static PyObject *bins_to_dense(PyObject *module, PyObject *args) {
    handle bins;
    void *stream;
    const rowbin_array *out;
    if (!PyArg_ParseTuple(args, "O&O&O&", as_bins, &bins, as_address, &stream, as_array, &out)) {
        return NULL;
    }
    CALL(bins.api->bins_to_dense(bins.object, out, stream, &error));
    Py_RETURN_NONE;
}

PyMethodDef bins_functions[] = {FUNCTION(bins_import),
                                FUNCTION(bins_borrow),
                                FUNCTION(bins_get_row_wise_data),
                                FUNCTION(bins_get_state),
                                FUNCTION(bins_from_state),
                                FUNCTION(bins_take),
                                FUNCTION(bins_concatenate),

                                FUNCTION(bins_to_dense),

                                {0}};
