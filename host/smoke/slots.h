// The table as a host with no header knows it: each slot's place, name and signature.
//
// A signature has a letter for each argument. One that ends in `e` returns a status, and any other
// returns nothing. Capitals may not be NULL.
//   P p  a pointer      A a  an array       S s  a sized struct, read    O  one that is filled
//   i    int32          l    int64          f    flags                   d  a device ordinal
//   e    the error
#pragma once

#define EACH_SLOT(X)                                                                               \
    X(probe, "de")                                                                                 \
    X(context_create, "sPe")                                                                       \
    X(context_destroy, "p")                                                                        \
    X(context_get_info, "POe")                                                                     \
    X(locate, "PPe")                                                                               \
    X(allocate, "PPiPPe")                                                                          \
    X(copy, "PPPlpe")                                                                              \
    X(synchronize, "Ppe")                                                                          \
    X(metadata_create, "PPe")                                                                      \
    X(metadata_destroy, "p")                                                                       \
    X(metadata_init, "PSpe")                                                                       \
    X(metadata_set_label, "Pafpe")                                                                 \
    X(metadata_set_weights, "Pafpe")                                                               \
    X(metadata_set_query, "Paiafpe")                                                               \
    X(metadata_set_init_score, "Pafpe")                                                            \
    X(metadata_get, "PiPe")                                                                        \
    X(metadata_get_info, "POe")                                                                    \
    X(metadata_get_state, "PPe")                                                                   \
    X(metadata_from_state, "PPlpPe")                                                               \
    X(binner_fit, "PSspPe")                                                                        \
    X(binner_sample_rows, "lspPe")                                                                 \
    X(binner_from_edges, "SPe")                                                                    \
    X(binner_destroy, "p")                                                                         \
    X(binner_get_info, "POe")                                                                      \
    X(binner_get_state, "PPe")                                                                     \
    X(binner_from_state, "PlPe")                                                                   \
    X(binner_transform, "PPSspPe")                                                                 \
    X(bins_import, "PSpPe")                                                                        \
    X(bins_borrow, "PSPe")                                                                         \
    X(bins_destroy, "p")                                                                           \
    X(bins_get_row_wise_data, "POe")                                                               \
    X(bins_get_state, "PPe")                                                                       \
    X(bins_from_state, "PPlpPe")                                                                   \
    X(bins_take, "PApPe")                                                                          \
    X(bins_lookup, "PSpe")                                                                         \
    X(bins_to_dense, "PApe")                                                                       \
    X(bins_histogram, "PSpe")                                                                      \
    X(histogram_bound, "PAAfpe")                                                                   \
    X(bins_histogram_scratch_bytes, "PSPe")                                                        \
    X(fill_is_max, "PAlafpe")                                                                      \
    X(is_max, "PSpe")                                                                              \
    X(is_max_scratch_bytes, "PSPe")

#define ENUMERATE(name, signature) SLOT_##name,
typedef enum slot { EACH_SLOT(ENUMERATE) SLOT_COUNT } slot;

// Every slot has a check, or the program does not link.
#define DECLARE_CHECK(name, signature) void check_##name(void);
EACH_SLOT(DECLARE_CHECK)

typedef struct slot_descriptor {
    const char *name, *signature;
    void (*check)(void);
} slot_descriptor;

extern const slot_descriptor SLOTS[SLOT_COUNT];
