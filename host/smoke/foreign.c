#include "host/smoke/foreign.h"

#include <dlfcn.h>
#include <ffi.h>
#include <string.h>

typedef void any_function(void);

// Slots follow the size, the version and two names.
#define PLACE_OF(which) (2 * sizeof(uint32_t) + (2 + (which)) * sizeof(void *))

#define CHECK_PLACE(name, function)                                                                \
    _Static_assert(PLACE_OF(SLOT_##name) == offsetof(rowbin_api, name), #name " is out of order");
ROWBIN_EACH_SLOT(CHECK_PLACE)
_Static_assert(PLACE_OF(SLOT_COUNT) == sizeof(rowbin_api), "a slot is missing from the list");

#define DESCRIBE(name, function) {#name, SIGNATURE_##name, check_##name},
const slot_descriptor SLOTS[SLOT_COUNT] = {ROWBIN_EACH_SLOT(DESCRIBE)};

static const char *table;

bool open_table(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    any_function *get_api = plugin ? (any_function *)dlsym(plugin, "rowbin_get_api") : NULL;
    ffi_cif interface;
    ffi_type *types[] = {&ffi_type_uint32};
    if (get_api &&
        ffi_prep_cif(&interface, FFI_DEFAULT_ABI, 1, &ffi_type_pointer, types) == FFI_OK) {
        ffi_call(&interface, get_api, &table, (void *[]){&(uint32_t){ROWBIN_ABI_VERSION}});
    }
    return table;
}

static ffi_type *type_of(char letter) {
    return letter == 'l'           ? &ffi_type_sint64
           : strchr("ifd", letter) ? &ffi_type_sint32
                                   : &ffi_type_pointer;
}

rowbin_status call_foreign(slot which, const argument *arguments, rowbin_error *error) {
    const char *signature = SLOTS[which].signature;
    ffi_type *types[MAX_ARGUMENTS];
    void *values[MAX_ARGUMENTS];
    unsigned count = strlen(signature);
    for (unsigned i = 0; i < count; i++) {
        types[i] = type_of(signature[i]);
        values[i] = signature[i] == 'e' ? (void *)&error : (void *)&arguments[i];
    }
    bool has_status = strchr(signature, 'e');
    ffi_cif interface;
    if (ffi_prep_cif(&interface, FFI_DEFAULT_ABI, count,
                     has_status ? &ffi_type_sint32 : &ffi_type_void, types) != FFI_OK) {
        return ROWBIN_UNSUPPORTED;
    }
    any_function *function;
    memcpy(&function, table + PLACE_OF(which), sizeof function);
    ffi_sarg status;
    ffi_call(&interface, function, &status, values);
    return has_status ? (rowbin_status)status : ROWBIN_OK;
}
