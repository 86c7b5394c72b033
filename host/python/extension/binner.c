#include "host/python/extension/binding.h"

// An "O&" converter of (values, row_ptr, columns, features) into a rowbin_features.
static int as_features(PyObject *tuple, void *to) {
    rowbin_features *x = to;
    *x = (rowbin_features){.size = sizeof *x};
    return PyArg_ParseTuple(tuple, "O&O&O&L", as_array, &x->values, as_array, &x->row_ptr, as_array,
                            &x->columns, &x->features);
}

// Of (int64 offsets, UTF-8), both as bytes, into a rowbin_strings.
static int as_strings(PyObject *tuple, void *to) {
    rowbin_strings *strings = to;
    PyObject *offsets, *text;
    if (!PyArg_ParseTuple(tuple, "SS", &offsets, &text)) {
        return 0;
    }
    *strings = (rowbin_strings){.count = PyBytes_Size(offsets) / (Py_ssize_t)sizeof(int64_t) - 1,
                                .offsets = (const int64_t *)PyBytes_AsString(offsets),
                                .bytes = PyBytes_AsString(text)};
    return 1;
}

// Of (columns, categories, first_category, classes) into a rowbin_names.
static int as_names(PyObject *tuple, void *to) {
    rowbin_names *names = to;
    const rowbin_array *first_category = NULL;
    *names = (rowbin_names){.size = sizeof *names};
    int parsed = PyArg_ParseTuple(tuple, "O&O&O&O&", as_strings, &names->columns, as_strings,
                                  &names->categories, as_array, &first_category, as_strings,
                                  &names->classes);
    names->first_category = data_of(first_category);
    return parsed;
}

typedef struct fit_options {
    rowbin_fit_options options;
    rowbin_names names;
} fit_options;

// Of the options' fields in their order, with a view for the categorical features.
static int as_fit_options(PyObject *tuple, void *to) {
    fit_options *fit = to;
    rowbin_fit_options *options = &fit->options;
    const rowbin_array *categorical = NULL;
    *options = (rowbin_fit_options){.size = sizeof *options, .names = &fit->names};
    int parsed =
        PyArg_ParseTuple(tuple, "IiiLKO&O&L", &options->flags, &options->max_bin,
                         &options->min_data_in_bin, &options->sample_rows, &options->seed, as_array,
                         &categorical, as_names, &fit->names, &options->max_categories);
    options->categorical = data_of(categorical);
    options->categorical_count = length_of(categorical);
    return parsed;
}

static PyObject *binner_fit(PyObject *module, PyObject *args) {
    handle context;
    void *stream;
    rowbin_features features;
    fit_options fit;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", as_context, &context, as_address, &stream, as_features,
                          &features, as_fit_options, &fit)) {
        return NULL;
    }
    rowbin_binner *binner;
    CALL(context.api->binner_fit(context.object, &features, &fit.options, stream, &binner, &error));
    return adopt(BINNER, context.api, binner);
}

static PyObject *binner_fit_columns(PyObject *module, PyObject *args) {
    handle context;
    COLUMNS(x);
    fit_options fit;
    if (!PyArg_ParseTuple(args, "O&O&O&", as_context, &context, as_columns, &x, as_fit_options,
                          &fit)) {
        return NULL;
    }
    rowbin_binner *binner;
    CALL(context.api->binner_fit_columns(context.object, &x.given, &fit.options, NULL, &binner,
                                         &error));
    return adopt(BINNER, context.api, binner);
}

// The count, and the rows too unless their view is None.
static PyObject *binner_sample_rows(PyObject *module, PyObject *args) {
    handle context;
    int64_t total_rows, count;
    const rowbin_array *rows;
    rowbin_fit_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O&LLKO&", as_context, &context, &total_rows, &options.sample_rows,
                          &options.seed, as_array, &rows)) {
        return NULL;
    }
    CALL(context.api->binner_sample_rows(total_rows, &options, data_of(rows), &count, &error));
    return PyLong_FromLongLong(count);
}

static PyObject *binner_from_edges(PyObject *module, PyObject *args) {
    handle context;
    const rowbin_array *offsets, *values, *has_missing;
    rowbin_names names;
    rowbin_edges edges = {.size = sizeof edges, .names = &names};
    if (!PyArg_ParseTuple(args, "O&IO&O&O&O&", as_context, &context, &edges.flags, as_array,
                          &offsets, as_array, &values, as_array, &has_missing, as_names, &names)) {
        return NULL;
    }
    edges.features = length_of(offsets) - 1;
    edges.offsets = data_of(offsets);
    edges.edges = data_of(values);
    edges.has_missing = data_of(has_missing);
    rowbin_binner *binner;
    CALL(context.api->binner_from_edges(&edges, &binner, &error));
    return adopt(BINNER, context.api, binner);
}

// A copy of `count` elements, as bytes.
#define BYTES(elements, count)                                                                     \
    PyBytes_FromStringAndSize((const char *)(elements), (count) * sizeof *(elements))

// As as_strings takes them, but with no offsets at all for no strings.
static PyObject *strings_tuple(rowbin_strings strings) {
    bool any = strings.count > 0;
    return Py_BuildValue("NN", BYTES(strings.offsets, any ? strings.count + 1 : 0),
                         BYTES(strings.bytes, any ? strings.offsets[strings.count] : 0));
}

static PyObject *get_info(PyObject *args, PyObject *(*describe)(const rowbin_binner_info *info)) {
    handle binner;
    if (!PyArg_ParseTuple(args, "O&", as_binner, &binner)) {
        return NULL;
    }
    rowbin_binner_info info = {.size = sizeof info};
    CALL(binner.api->binner_get_info(binner.object, &info, &error));
    return describe(&info);
}

static PyObject *describe_bins(const rowbin_binner_info *info) {
    return Py_BuildValue(
        "INNNNN", info->flags, BYTES(info->feature_offsets, info->features + 1),
        BYTES(info->edges, info->slots), BYTES(info->is_categorical, info->features),
        BYTES(info->missing_bins, info->features), BYTES(info->omitted_bins, info->features));
}

static PyObject *describe_names(const rowbin_binner_info *info) {
    const rowbin_names *names = info->names;
    return Py_BuildValue(
        "NNNN", strings_tuple(names->columns), strings_tuple(names->categories),
        BYTES(names->first_category, names->first_category ? info->features + 1 : 0),
        strings_tuple(names->classes));
}

static PyObject *binner_get_bins(PyObject *module, PyObject *args) {
    return get_info(args, describe_bins);
}

static PyObject *binner_get_names(PyObject *module, PyObject *args) {
    return get_info(args, describe_names);
}

static PyObject *binner_get_state(PyObject *module, PyObject *args) {
    handle binner;
    if (!PyArg_ParseTuple(args, "O&", as_binner, &binner)) {
        return NULL;
    }
    rowbin_state *state;
    CALL(binner.api->binner_get_state(binner.object, &state, &error));
    return state_adopt(state);
}

static PyObject *rebuild(handle context, void *stream, named_arrays state) {
    rowbin_binner *binner;
    CALL(context.api->binner_from_state(state.arrays, state.count, &binner, &error));
    return adopt(BINNER, context.api, binner);
}

static PyObject *binner_from_state(PyObject *module, PyObject *args) {
    return from_state(args, rebuild);
}

static PyObject *binner_transform(PyObject *module, PyObject *args) {
    handle binner, context;
    void *stream;
    rowbin_features features;
    rowbin_transform_options options;
    if (!PyArg_ParseTuple(args, "O&O&O&O&O&", as_binner, &binner, as_context, &context, as_address,
                          &stream, as_features, &features, as_layout, &options)) {
        return NULL;
    }
    rowbin_bins *bins;
    CALL(context.api->binner_transform(binner.object, context.object, &features, &options, stream,
                                       &bins, &error));
    return adopt(BINS, context.api, bins);
}

static PyObject *binner_transform_columns(PyObject *module, PyObject *args) {
    handle binner, context;
    COLUMNS(x);
    rowbin_transform_options options;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", as_binner, &binner, as_context, &context, as_columns,
                          &x, as_layout, &options)) {
        return NULL;
    }
    rowbin_bins *bins;
    CALL(context.api->binner_transform_columns(binner.object, context.object, &x.given, &options,
                                               NULL, &bins, &error));
    return adopt(BINS, context.api, bins);
}

static PyObject *binner_encode_columns(PyObject *module, PyObject *args) {
    handle binner, context;
    COLUMNS(x);
    if (!PyArg_ParseTuple(args, "O&O&O&", as_binner, &binner, as_context, &context, as_columns,
                          &x)) {
        return NULL;
    }
    rowbin_export *numbers;
    CALL(context.api->binner_encode_columns(binner.object, context.object, &x.given, &numbers,
                                            &error));
    return view_adopt(numbers);
}

PyMethodDef binner_functions[] = {
    FUNCTION(binner_fit_columns),    FUNCTION(binner_transform_columns),
    FUNCTION(binner_encode_columns), FUNCTION(binner_fit),
    FUNCTION(binner_sample_rows),    FUNCTION(binner_from_edges),
    FUNCTION(binner_get_bins),       FUNCTION(binner_get_names),
    FUNCTION(binner_get_state),      FUNCTION(binner_from_state),
    FUNCTION(binner_transform),      {0}};
