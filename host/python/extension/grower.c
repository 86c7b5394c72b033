#include "host/python/extension/binding.h"

// Takes the context, the binner, and the options in their struct's order.
static PyObject *grower_create(PyObject *module, PyObject *args) {
    handle context, binner;
    int exact_counts;
    PyObject *signs;
    rowbin_grower_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O&O&piidLddddddSiiddL", as_context, &context, as_binner, &binner,
                          &exact_counts, &options.num_leaves, &options.max_depth,
                          &options.learning_rate, &options.min_data_in_leaf,
                          &options.min_sum_hessian_in_leaf, &options.min_gain_to_split,
                          &options.lambda_l1, &options.lambda_l2, &options.max_delta_step,
                          &options.feature_fraction_bynode, &signs, &options.max_cat_to_onehot,
                          &options.max_cat_threshold, &options.cat_smooth, &options.cat_l2,
                          &options.min_data_per_group)) {
        return NULL;
    }
    options.flags = exact_counts ? ROWBIN_COUNTS : 0;
    options.monotone_count = PyBytes_Size(signs) / (Py_ssize_t)sizeof(int32_t);
    options.monotone_constraints =
        options.monotone_count ? (const int32_t *)PyBytes_AsString(signs) : NULL;
    rowbin_grower *grower;
    CALL(
        context.api->grower_create(context.object, binner.object, &options, NULL, &grower, &error));
    return adopt(GROWER, context.api, grower);
}

// (num_leaves, left_bins_width, features)
static PyObject *grower_get_info(PyObject *module, PyObject *args) {
    handle grower;
    if (!PyArg_ParseTuple(args, "O&", as_grower, &grower)) {
        return NULL;
    }
    rowbin_grower_info info = {.size = sizeof info};
    CALL(grower.api->grower_get_info(grower.object, &info, &error));
    return Py_BuildValue("iLL", info.num_leaves, info.left_bins_width, info.features);
}

static PyObject *grower_address(PyObject *module, PyObject *args) {
    handle grower;
    return PyArg_ParseTuple(args, "O&", as_grower, &grower) ? PyLong_FromVoidPtr(grower.object)
                                                            : NULL;
}

static void release_nothing(void *unused) {}

int32_t sum_in_python(void *function, const rowbin_array *array, void *stream) {
    PyGILState_STATE gil = PyGILState_Ensure();
    keeper *keeper = keeper_create(release_nothing, NULL);
    PyObject *done = keeper
                         ? PyObject_CallFunction(function, "NN", view_create(array, false, keeper),
                                                 PyLong_FromVoidPtr(stream))
                         : NULL;
    keeper_release(keeper);
    Py_XDECREF(done);
    PyGILState_Release(gil);
    return done == NULL;
}

PyMethodDef grower_functions[] = {
    FUNCTION(grower_create), FUNCTION(grower_get_info), FUNCTION(grower_address), {0}};
