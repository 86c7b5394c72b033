// The plugin's one export.
#include "kernels/device/device.h"
#include "plugin/slots.h"

#define FILL_SLOT(name, function) .name = (function),

static const rowbin_api API = {.size = sizeof API,
                               .version = ROWBIN_ABI_VERSION,
                               .backend = rb_backend_name,
                               .release = ROWBIN_RELEASE,
                               ROWBIN_EACH_SLOT(FILL_SLOT)};

const rowbin_api *rowbin_get_api(uint32_t version) {
    return version >> 16 == ROWBIN_ABI_MAJOR ? &API : NULL;
}
