// `rowbin backends`, and the backend that the other commands use.
#include "host/cli/command.h"
#include "rowbin_loader.h"

typedef struct backend {
    const rowbin_api *api;
    rowbin_context *context;
    rowbin_context_info info;
} backend;

static rowbin_status open_context(const command_line *line, backend *backend, rowbin_error *error) {
    rowbin_context_options options = {.size = sizeof options,
                                      .threads = (int32_t)line->options.threads.value};
    backend->info.size = sizeof backend->info;
    RB_TRY(backend->api->context_create(&options, &backend->context, error));
    return backend->api->context_get_info(backend->context, &backend->info, error);
}

rowbin_status with_backend(const command_line *line,
                           rowbin_status (*work)(const command_line *line, rb_staged *staged,
                                                 rb_dataset *dataset, rowbin_error *error),
                           rowbin_error *error) {
    rowbin_load_options options = {.size = sizeof options, .backend = line->backend};
    backend backend = {0};
    RB_TRY(rowbin_load(&options, &backend.api, error));
    rowbin_status status = open_context(line, &backend, error);
    if (status == ROWBIN_OK) {
        note(line, "using the %s build (%s)", backend.api->backend, backend.info.description);
        rb_staged staged = {.api = backend.api, .context = backend.context};
        rb_dataset dataset = {0};
        status = work(line, &staged, &dataset, error);
        rb_dataset_free(&dataset);
        rb_staged_destroy(&staged);
    }
    backend.api->context_destroy(backend.context);
    return status;
}

static void print_as_json(const rowbin_verdict *verdict, const char *device, bool is_chosen) {
    printf("  {\"name\": \"%s\", \"path\": ", verdict->backend);
    rb_print_json(stdout, rb_span_of(verdict->path));
    printf(", \"usable\": %s, \"chosen\": %s, \"device\": ", verdict->api ? "true" : "false",
           is_chosen ? "true" : "false");
    rb_print_json(stdout, rb_span_of(device));
    printf(", \"reason\": ");
    rb_print_json(stdout, rb_span_of(verdict->reason.message));
    printf("}");
}

static void print_as_text(const rowbin_verdict *verdict, const char *device, bool is_chosen) {
    printf("%-5s %s: ", verdict->backend,
           is_chosen      ? "chosen"
           : verdict->api ? "usable"
                          : "not usable");
    rb_print_text(stdout, rb_span_of(verdict->api ? device : verdict->reason.message));
    printf("\n      ");
    rb_print_text(stdout, rb_span_of(verdict->path));
    printf("\n");
}

// Lists every build unless --backend names one, and marks the one that a command would use.
rowbin_status run_backends(const command_line *line, rowbin_error *error) {
    rowbin_load_options options = {.size = sizeof options, .backend = line->backend};
    const rowbin_api *chosen = NULL;
    rowbin_error none_works;
    rowbin_status loading = rowbin_load(&options, &chosen, &none_works);
    options.backend = line->backend ? line->backend : "auto";
    rowbin_verdict verdict = {.size = sizeof verdict, .candidates = 1};
    for (int32_t i = 0; i < verdict.candidates; i++) {
        RB_TRY(rowbin_get_verdict(&options, i, &verdict, error));
        backend backend = {.api = verdict.api, .info.description = ""};
        RB_TRY(verdict.api ? open_context(line, &backend, error) : ROWBIN_OK);
        fputs(!line->json ? "" : i == 0 ? "[\n" : ",\n", stdout);
        (line->json ? print_as_json : print_as_text)(&verdict, backend.info.description,
                                                     verdict.api && verdict.api == chosen);
        if (verdict.api) {
            verdict.api->context_destroy(backend.context);
        }
    }
    fputs(line->json ? "\n]\n" : "", stdout);
    *error = none_works;
    return loading;
}
