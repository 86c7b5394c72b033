// Every compute operation, through the table in host/operations.
#include "host/python/extension/binding.h"

#include "host/operations/operation.h"

enum { MOST_LIST_ITEMS = 1024 }; // in one call

// Where the lists of a call are kept.
typedef struct list_room {
    Py_ssize_t used;
    uint64_t words[MOST_LIST_ITEMS];
} list_room;

static bool too_large(const operation_field *field, PyObject *number) {
    PyErr_Format(PyExc_ValueError, "%s has %R, which does not fit 32 bits", field->name, number);
    return false;
}

static bool read_item(const operation_field *field, PyObject *item, char *items, Py_ssize_t at) {
    if (field->kind == FIELD_ARRAY_LIST) {
        return as_array(item, items + at * sizeof(void *));
    }
    if (field->kind == FIELD_FLOAT64_LIST) {
        double number = PyFloat_AsDouble(item);
        memcpy(items + at * sizeof number, &number, sizeof number);
        return !PyErr_Occurred();
    }
    long long number = PyLong_AsLongLong(item);
    int32_t narrow = (int32_t)number;
    memcpy(items + at * sizeof narrow, &narrow, sizeof narrow);
    return narrow == number ? !PyErr_Occurred() : too_large(field, item);
}

static bool read_list(operation_call *call, const operation_field *field, PyObject *list,
                      list_room *room) {
    Py_ssize_t count = PyList_Size(list);
    if (count > MOST_LIST_ITEMS - room->used) {
        PyErr_Format(PyExc_ValueError, "%s has %zd items, over the limit of %d for a call",
                     field->name, count, MOST_LIST_ITEMS);
        return false;
    }
    char *items = (char *)&room->words[room->used];
    for (Py_ssize_t at = 0; at < count; at++) {
        if (!read_item(field, PyList_GetItem(list, at), items, at)) {
            return false;
        }
    }
    room->used += count;
    operation_set_list(call, field, items, count);
    return count >= 0;
}

static bool read_field(operation_call *call, const operation_field *field, PyObject *value,
                       list_room *room) {
    const rowbin_array *array = NULL;
    handle grower;
    switch (field->kind) {
    case FIELD_ARRAY:
    case FIELD_RESULT:
        as_array(value, (void *)&array);
        operation_set_array(call, field, array);
        break;
    case FIELD_FLAG: operation_set_integer(call, field, PyObject_IsTrue(value)); break;
    case FIELD_INT32:
    case FIELD_INT64:
        if (!operation_set_integer(call, field, PyLong_AsLongLong(value))) {
            return too_large(field, value);
        }
        break;
    case FIELD_FLOAT64: operation_set_float(call, field, PyFloat_AsDouble(value)); break;
    case FIELD_GROWER:
        as_grower(value, &grower);
        call->grower = grower.object;
        break;
    case FIELD_SUM_ACROSS: operation_set_sum_across(call, field, sum_in_python, value); break;
    default: return read_list(call, field, value, room);
    }
    return !PyErr_Occurred();
}

static bool read_fields(const operation *operation, operation_call *call, PyObject *fields,
                        list_room *room) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0, length; PyDict_Next(fields, &at, &key, &value);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, &length);
        const operation_field *field = name ? operation_field_named(operation, name, length) : NULL;
        if (!field) {
            PyErr_Format(PyExc_TypeError, "%s has no field %R", operation->name, key);
            return false;
        }
        if (value != Py_None && !read_field(call, field, value, room)) {
            return false;
        }
    }
    return true;
}

static PyObject *run(PyObject *module, PyObject *args) {
    const char *name;
    handle context, bins = {0};
    operation_call call = {0};
    PyObject *bins_or_none, *fields;
    if (!PyArg_ParseTuple(args, "sO&O&OO!", &name, as_context, &context, as_address, &call.stream,
                          &bins_or_none, &PyDict_Type, &fields) ||
        (bins_or_none != Py_None && !as_bins(bins_or_none, &bins))) {
        return NULL;
    }
    const operation *operation = operation_named(name, strlen(name));
    if (!operation) {
        return PyErr_Format(PyExc_ValueError, "there is no operation %s", name);
    }
    list_room room;
    room.used = 0;
    if (!read_fields(operation, &call, fields, &room)) {
        return NULL;
    }
    call.api = context.api;
    call.context = context.object;
    call.bins = bins.object;
    CALL(operation_run(operation, &call, &error));
    Py_RETURN_NONE;
}

static const char *const KIND_NAMES[] = {
    [FIELD_ARRAY] = "array",       [FIELD_RESULT] = "result",       [FIELD_FLAG] = "flag",
    [FIELD_INT32] = "integer",     [FIELD_INT64] = "integer",       [FIELD_FLOAT64] = "float",
    [FIELD_ARRAY_LIST] = "arrays", [FIELD_INT32_LIST] = "integers", [FIELD_FLOAT64_LIST] = "floats",
    [FIELD_GROWER] = "handle",     [FIELD_SUM_ACROSS] = "callback",
};

// (operation, field, kind) for the whole table.
static PyObject *list_fields(PyObject *module, PyObject *args) {
    PyObject *list = PyList_New(0);
    for (const operation *const *entry = OPERATIONS; *entry; entry++) {
        for (const operation_field *field = (*entry)->fields; list && field->name; field++) {
            PyObject *row =
                Py_BuildValue("sss", (*entry)->name, field->name, KIND_NAMES[field->kind]);
            if (!row || PyList_Append(list, row) < 0) {
                Py_CLEAR(list);
            }
            Py_XDECREF(row);
        }
    }
    return list;
}

PyMethodDef operation_functions[] = {FUNCTION(run), FUNCTION(list_fields), {0}};
