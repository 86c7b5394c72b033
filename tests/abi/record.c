// The released ABI on 64-bit targets, as hosts in the field were built against it. This file
// compiles only while the headers agree with it. A release of a later minor version adds lines and
// raises the size of a struct that it extends; any other edit breaks those hosts.
#include "rowbin_arrow.h"
#include "rowbin_loader.h"

#define RECORDED_MINOR 1

#define CONSTANT(name, value) _Static_assert((name) == (value), #name " has changed")
#define STRUCT(name, size) _Static_assert(sizeof(name) == (size), #name " has another size")
#define SIZED(name, size)                                                                          \
    _Static_assert(ROWBIN_ABI_MINOR > RECORDED_MINOR ? sizeof(name) >= (size)                      \
                                                     : sizeof(name) == (size),                     \
                   #name " has another size")
#define TYPED(what, type) __builtin_types_compatible_p(__typeof__(what), type)
#define FUNCTION(name, type) _Static_assert(TYPED(name, type), #name " has changed")
#define FIELD(of, offset, name, type)                                                              \
    _Static_assert(offsetof(of, name) == (offset) && TYPED(((of *)0)->name, type),                 \
                   #of "." #name " has moved or changed")

FUNCTION(rowbin_get_api, const rowbin_api *(uint32_t));
FUNCTION(rowbin_load, int32_t(const rowbin_load_options *, const rowbin_api **, rowbin_error *));
FUNCTION(rowbin_get_verdict,
         int32_t(const rowbin_load_options *, int32_t, rowbin_verdict *, rowbin_error *));

CONSTANT(ROWBIN_MAX_RANK, 32);
CONSTANT(ROWBIN_ABI_MAJOR, 1);
CONSTANT(ROWBIN_MAX_ROWS, 2147483647);
CONSTANT(ROWBIN_MAX_FEATURES, 134217728);
CONSTANT(ROWBIN_MAX_SLOTS, 2147483647);
CONSTANT(ROWBIN_MAX_BINS, 65536);
CONSTANT(ROWBIN_MAX_CHANNELS, 256);
CONSTANT(ROWBIN_DEVICE_CPU, 1);
CONSTANT(ROWBIN_DEVICE_CUDA, 2);
CONSTANT(ROWBIN_DEVICE_CUDA_HOST, 3);
CONSTANT(ROWBIN_DEVICE_CUDA_MANAGED, 13);
CONSTANT(ROWBIN_CODE_INT, 0);
CONSTANT(ROWBIN_CODE_UINT, 1);
CONSTANT(ROWBIN_CODE_FLOAT, 2);
CONSTANT(ROWBIN_CODE_BFLOAT, 4);
CONSTANT(ROWBIN_CODE_BOOL, 6);
CONSTANT(ROWBIN_EXPORT_READ_ONLY, 1);
CONSTANT(ROWBIN_OK, 0);
CONSTANT(ROWBIN_BAD_ARGUMENT, 1);
CONSTANT(ROWBIN_BAD_TYPE, 2);
CONSTANT(ROWBIN_WRONG_DEVICE, 3);
CONSTANT(ROWBIN_OVER_LIMIT, 4);
CONSTANT(ROWBIN_WRONG_STATE, 5);
CONSTANT(ROWBIN_UNSUPPORTED, 6);
CONSTANT(ROWBIN_OUT_OF_MEMORY, 7);
CONSTANT(ROWBIN_DEVICE_FAILURE, 8);
CONSTANT(ROWBIN_CANCELLED, 9);
CONSTANT(ROWBIN_UNCHECKED, 1);
CONSTANT(ROWBIN_IN_PLACE, 2);
CONSTANT(ROWBIN_COUNTS, 4);
CONSTANT(ROWBIN_ABSENT_IS_MISSING, 8);
CONSTANT(ROWBIN_NO_SIMD, 16);
CONSTANT(ROWBIN_NO_AXES, 32);
CONSTANT(ROWBIN_FIELD_LABEL, 0);
CONSTANT(ROWBIN_FIELD_WEIGHT, 1);
CONSTANT(ROWBIN_FIELD_QUERY_BOUNDARIES, 2);
CONSTANT(ROWBIN_FIELD_QUERY_WEIGHT, 3);
CONSTANT(ROWBIN_FIELD_INIT_SCORE, 4);
CONSTANT(ROWBIN_QUERY_AS_BOUNDARIES, 0);
CONSTANT(ROWBIN_QUERY_AS_SIZES, 1);
CONSTANT(ROWBIN_QUERY_AS_IDS, 2);
CONSTANT(ROWBIN_LAYOUT_AUTO, 0);
CONSTANT(ROWBIN_LAYOUT_SPARSE, 1);
CONSTANT(ROWBIN_LAYOUT_DENSE, 2);

STRUCT(rowbin_device, 8);
FIELD(rowbin_device, 0, type, int32_t);
FIELD(rowbin_device, 4, id, int32_t);

STRUCT(rowbin_dtype, 4);
FIELD(rowbin_dtype, 0, code, uint8_t);
FIELD(rowbin_dtype, 1, bits, uint8_t);
FIELD(rowbin_dtype, 2, lanes, uint16_t);

STRUCT(rowbin_array, 48);
FIELD(rowbin_array, 0, data, void *);
FIELD(rowbin_array, 8, device, rowbin_device);
FIELD(rowbin_array, 16, ndim, int32_t);
FIELD(rowbin_array, 20, dtype, rowbin_dtype);
FIELD(rowbin_array, 24, shape, const int64_t *);
FIELD(rowbin_array, 32, strides, const int64_t *);
FIELD(rowbin_array, 40, byte_offset, uint64_t);

STRUCT(rowbin_export, 80);
FIELD(rowbin_export, 0, dlpack_major, uint32_t);
FIELD(rowbin_export, 4, dlpack_minor, uint32_t);
FIELD(rowbin_export, 8, manager, void *);
FIELD(rowbin_export, 16, deleter, void (*)(rowbin_export *));
FIELD(rowbin_export, 24, flags, uint64_t);
FIELD(rowbin_export, 32, array, rowbin_array);

STRUCT(rowbin_error, 512);
FIELD(rowbin_error, 0, status, int32_t);
FIELD(rowbin_error, 4, message, char[508]);

SIZED(rowbin_block, 40);
FIELD(rowbin_block, 0, size, uint32_t);
FIELD(rowbin_block, 4, is_scratch, int32_t);
FIELD(rowbin_block, 8, bytes, uint64_t);
FIELD(rowbin_block, 16, stream, void *);
FIELD(rowbin_block, 24, address, void *);
FIELD(rowbin_block, 32, tag, void *);

SIZED(rowbin_context_options, 56);
FIELD(rowbin_context_options, 0, size, uint32_t);
FIELD(rowbin_context_options, 4, flags, uint32_t);
FIELD(rowbin_context_options, 8, device, int32_t);
FIELD(rowbin_context_options, 12, threads, int32_t);
FIELD(rowbin_context_options, 16, should_stop, int32_t (*)(void *));
FIELD(rowbin_context_options, 24, should_stop_data, void *);
FIELD(rowbin_context_options, 32, allocate_block,
      int32_t (*)(void *, rowbin_block *, rowbin_error *));
FIELD(rowbin_context_options, 40, free_block, void (*)(void *, const rowbin_block *));
FIELD(rowbin_context_options, 48, allocator_data, void *);

SIZED(rowbin_context_info, 24);
FIELD(rowbin_context_info, 0, size, uint32_t);
FIELD(rowbin_context_info, 4, threads, int32_t);
FIELD(rowbin_context_info, 8, device, rowbin_device);
FIELD(rowbin_context_info, 16, description, const char *);

STRUCT(rowbin_named_array, 56);
FIELD(rowbin_named_array, 0, name, const char *);
FIELD(rowbin_named_array, 8, array, rowbin_array);

STRUCT(rowbin_state, 24);
FIELD(rowbin_state, 0, count, int64_t);
FIELD(rowbin_state, 8, arrays, const rowbin_named_array *);
FIELD(rowbin_state, 16, release, void (*)(rowbin_state *));

SIZED(rowbin_metadata_fields, 56);
FIELD(rowbin_metadata_fields, 0, size, uint32_t);
FIELD(rowbin_metadata_fields, 4, query_form, int32_t);
FIELD(rowbin_metadata_fields, 8, rows, int64_t);
FIELD(rowbin_metadata_fields, 16, label, const rowbin_array *);
FIELD(rowbin_metadata_fields, 24, weight, const rowbin_array *);
FIELD(rowbin_metadata_fields, 32, queries, const rowbin_array *);
FIELD(rowbin_metadata_fields, 40, query_weight, const rowbin_array *);
FIELD(rowbin_metadata_fields, 48, init_score, const rowbin_array *);

SIZED(rowbin_metadata_info, 24);
FIELD(rowbin_metadata_info, 0, size, uint32_t);
FIELD(rowbin_metadata_info, 4, classes, int32_t);
FIELD(rowbin_metadata_info, 8, rows, int64_t);
FIELD(rowbin_metadata_info, 16, queries, int64_t);

SIZED(rowbin_features, 40);
FIELD(rowbin_features, 0, size, uint32_t);
FIELD(rowbin_features, 4, flags, uint32_t);
FIELD(rowbin_features, 8, values, const rowbin_array *);
FIELD(rowbin_features, 16, row_ptr, const rowbin_array *);
FIELD(rowbin_features, 24, columns, const rowbin_array *);
FIELD(rowbin_features, 32, features, int64_t);

STRUCT(rowbin_strings, 24);
FIELD(rowbin_strings, 0, count, int64_t);
FIELD(rowbin_strings, 8, offsets, const int64_t *);
FIELD(rowbin_strings, 16, bytes, const char *);

SIZED(rowbin_names, 88);
FIELD(rowbin_names, 0, size, uint32_t);
FIELD(rowbin_names, 4, flags, uint32_t);
FIELD(rowbin_names, 8, columns, rowbin_strings);
FIELD(rowbin_names, 32, categories, rowbin_strings);
FIELD(rowbin_names, 56, first_category, const int64_t *);
FIELD(rowbin_names, 64, classes, rowbin_strings);

SIZED(rowbin_fit_options, 64);
FIELD(rowbin_fit_options, 0, size, uint32_t);
FIELD(rowbin_fit_options, 4, flags, uint32_t);
FIELD(rowbin_fit_options, 8, max_bin, int32_t);
FIELD(rowbin_fit_options, 12, min_data_in_bin, int32_t);
FIELD(rowbin_fit_options, 16, sample_rows, int64_t);
FIELD(rowbin_fit_options, 24, seed, uint64_t);
FIELD(rowbin_fit_options, 32, categorical, const int32_t *);
FIELD(rowbin_fit_options, 40, categorical_count, int64_t);
FIELD(rowbin_fit_options, 48, names, const rowbin_names *);

SIZED(rowbin_edges, 48);
FIELD(rowbin_edges, 0, size, uint32_t);
FIELD(rowbin_edges, 4, flags, uint32_t);
FIELD(rowbin_edges, 8, features, int64_t);
FIELD(rowbin_edges, 16, offsets, const int64_t *);
FIELD(rowbin_edges, 24, edges, const double *);
FIELD(rowbin_edges, 32, has_missing, const uint8_t *);
FIELD(rowbin_edges, 40, names, const rowbin_names *);

SIZED(rowbin_binner_info, 72);
FIELD(rowbin_binner_info, 0, size, uint32_t);
FIELD(rowbin_binner_info, 4, flags, uint32_t);
FIELD(rowbin_binner_info, 8, features, int64_t);
FIELD(rowbin_binner_info, 16, slots, int64_t);
FIELD(rowbin_binner_info, 24, feature_offsets, const int32_t *);
FIELD(rowbin_binner_info, 32, edges, const double *);
FIELD(rowbin_binner_info, 40, is_categorical, const uint8_t *);
FIELD(rowbin_binner_info, 48, missing_bins, const int32_t *);
FIELD(rowbin_binner_info, 56, omitted_bins, const int32_t *);
FIELD(rowbin_binner_info, 64, names, const rowbin_names *);

SIZED(rowbin_transform_options, 16);
FIELD(rowbin_transform_options, 0, size, uint32_t);
FIELD(rowbin_transform_options, 4, layout, int32_t);
FIELD(rowbin_transform_options, 8, value_bits, int32_t);
FIELD(rowbin_transform_options, 12, row_ptr_bits, int32_t);

SIZED(rowbin_row_wise_data, 88);
FIELD(rowbin_row_wise_data, 0, size, uint32_t);
FIELD(rowbin_row_wise_data, 4, is_sparse, int32_t);
FIELD(rowbin_row_wise_data, 8, value_bits, int32_t);
FIELD(rowbin_row_wise_data, 12, row_ptr_bits, int32_t);
FIELD(rowbin_row_wise_data, 16, value_count, int64_t);
FIELD(rowbin_row_wise_data, 24, rows, int64_t);
FIELD(rowbin_row_wise_data, 32, features, int64_t);
FIELD(rowbin_row_wise_data, 40, slots, int64_t);
FIELD(rowbin_row_wise_data, 48, max_bins, int64_t);
FIELD(rowbin_row_wise_data, 56, values, rowbin_export *);
FIELD(rowbin_row_wise_data, 64, row_ptr, rowbin_export *);
FIELD(rowbin_row_wise_data, 72, feature_offsets, rowbin_export *);
FIELD(rowbin_row_wise_data, 80, omitted_bins, rowbin_export *);

SIZED(rowbin_row_wise_arrays, 56);
FIELD(rowbin_row_wise_arrays, 0, size, uint32_t);
FIELD(rowbin_row_wise_arrays, 4, flags, uint32_t);
FIELD(rowbin_row_wise_arrays, 8, values, const rowbin_array *);
FIELD(rowbin_row_wise_arrays, 16, row_ptr, const rowbin_array *);
FIELD(rowbin_row_wise_arrays, 24, feature_offsets, const rowbin_array *);
FIELD(rowbin_row_wise_arrays, 32, omitted_bins, const rowbin_array *);
FIELD(rowbin_row_wise_arrays, 40, slots, int64_t);
FIELD(rowbin_row_wise_arrays, 48, max_bins, int64_t);

SIZED(rowbin_lookup_args, 40);
FIELD(rowbin_lookup_args, 0, size, uint32_t);
FIELD(rowbin_lookup_args, 4, flags, uint32_t);
FIELD(rowbin_lookup_args, 8, rows, const rowbin_array *);
FIELD(rowbin_lookup_args, 16, features, const rowbin_array *);
FIELD(rowbin_lookup_args, 24, feature, int64_t);
FIELD(rowbin_lookup_args, 32, out, const rowbin_array *);

STRUCT(rowbin_scratch, 16);
FIELD(rowbin_scratch, 0, data, void *);
FIELD(rowbin_scratch, 8, bytes, uint64_t);

SIZED(rowbin_histogram_args, 104);
FIELD(rowbin_histogram_args, 0, size, uint32_t);
FIELD(rowbin_histogram_args, 4, flags, uint32_t);
FIELD(rowbin_histogram_args, 8, values, const rowbin_array *);
FIELD(rowbin_histogram_args, 16, rows, const rowbin_array *);
FIELD(rowbin_histogram_args, 24, node_offsets, const rowbin_array *);
FIELD(rowbin_histogram_args, 32, node_ids, const rowbin_array *);
FIELD(rowbin_histogram_args, 40, bound, const rowbin_array *);
FIELD(rowbin_histogram_args, 48, total_rows, int64_t);
FIELD(rowbin_histogram_args, 56, out, const rowbin_array *);
FIELD(rowbin_histogram_args, 64, scratch, rowbin_scratch);

SIZED(rowbin_is_max_args, 72);
FIELD(rowbin_is_max_args, 0, size, uint32_t);
FIELD(rowbin_is_max_args, 4, flags, uint32_t);
FIELD(rowbin_is_max_args, 8, x, const rowbin_array *);
FIELD(rowbin_is_max_args, 16, axes, const int32_t *);
FIELD(rowbin_is_max_args, 24, axis_count, int64_t);
FIELD(rowbin_is_max_args, 32, offsets, const rowbin_array *);
FIELD(rowbin_is_max_args, 40, mask, const rowbin_array *);
FIELD(rowbin_is_max_args, 48, index, const rowbin_array *);
FIELD(rowbin_is_max_args, 56, scratch, rowbin_scratch);

SIZED(rowbin_api, 568);
FIELD(rowbin_api, 0, size, uint32_t);
FIELD(rowbin_api, 4, version, uint32_t);
FIELD(rowbin_api, 8, backend, const char *);
FIELD(rowbin_api, 16, release, const char *);
FIELD(rowbin_api, 24, probe, int32_t (*)(int32_t, rowbin_error *));
FIELD(rowbin_api, 32, context_create,
      int32_t (*)(const rowbin_context_options *, rowbin_context **, rowbin_error *));
FIELD(rowbin_api, 40, context_destroy, void (*)(rowbin_context *));
FIELD(rowbin_api, 48, context_get_info,
      int32_t (*)(const rowbin_context *, rowbin_context_info *, rowbin_error *));
FIELD(rowbin_api, 56, locate, int32_t (*)(const void *, rowbin_device *, rowbin_error *));
FIELD(rowbin_api, 64, allocate,
      int32_t (*)(const rowbin_context *, const rowbin_dtype *, int32_t, const int64_t *,
                  rowbin_export **, rowbin_error *));
FIELD(rowbin_api, 72, copy,
      int32_t (*)(const rowbin_context *, void *, const void *, uint64_t, void *, rowbin_error *));
FIELD(rowbin_api, 80, synchronize, int32_t (*)(const rowbin_context *, void *, rowbin_error *));
FIELD(rowbin_api, 88, metadata_create,
      int32_t (*)(const rowbin_context *, rowbin_metadata **, rowbin_error *));
FIELD(rowbin_api, 96, metadata_destroy, void (*)(rowbin_metadata *));
FIELD(rowbin_api, 104, metadata_init,
      int32_t (*)(rowbin_metadata *, const rowbin_metadata_fields *, void *, rowbin_error *));
FIELD(rowbin_api, 112, metadata_set_label,
      int32_t (*)(rowbin_metadata *, const rowbin_array *, uint32_t, void *, rowbin_error *));
FIELD(rowbin_api, 120, metadata_set_weights,
      int32_t (*)(rowbin_metadata *, const rowbin_array *, uint32_t, void *, rowbin_error *));
FIELD(rowbin_api, 128, metadata_set_query,
      int32_t (*)(rowbin_metadata *, const rowbin_array *, int32_t, const rowbin_array *, uint32_t,
                  void *, rowbin_error *));
FIELD(rowbin_api, 136, metadata_set_init_score,
      int32_t (*)(rowbin_metadata *, const rowbin_array *, uint32_t, void *, rowbin_error *));
FIELD(rowbin_api, 144, metadata_get,
      int32_t (*)(const rowbin_metadata *, int32_t, rowbin_export **, rowbin_error *));
FIELD(rowbin_api, 152, metadata_get_info,
      int32_t (*)(const rowbin_metadata *, rowbin_metadata_info *, rowbin_error *));
FIELD(rowbin_api, 160, metadata_get_state,
      int32_t (*)(const rowbin_metadata *, rowbin_state **, rowbin_error *));
FIELD(rowbin_api, 168, metadata_from_state,
      int32_t (*)(const rowbin_context *, const rowbin_named_array *, int64_t, void *,
                  rowbin_metadata **, rowbin_error *));
FIELD(rowbin_api, 176, binner_fit,
      int32_t (*)(const rowbin_context *, const rowbin_features *, const rowbin_fit_options *,
                  void *, rowbin_binner **, rowbin_error *));
FIELD(rowbin_api, 184, binner_sample_rows,
      int32_t (*)(int64_t, const rowbin_fit_options *, int32_t *, int64_t *, rowbin_error *));
FIELD(rowbin_api, 192, binner_from_edges,
      int32_t (*)(const rowbin_edges *, rowbin_binner **, rowbin_error *));
FIELD(rowbin_api, 200, binner_destroy, void (*)(rowbin_binner *));
FIELD(rowbin_api, 208, binner_get_info,
      int32_t (*)(const rowbin_binner *, rowbin_binner_info *, rowbin_error *));
FIELD(rowbin_api, 216, binner_get_state,
      int32_t (*)(const rowbin_binner *, rowbin_state **, rowbin_error *));
FIELD(rowbin_api, 224, binner_from_state,
      int32_t (*)(const rowbin_named_array *, int64_t, rowbin_binner **, rowbin_error *));
FIELD(rowbin_api, 232, binner_transform,
      int32_t (*)(const rowbin_binner *, const rowbin_context *, const rowbin_features *,
                  const rowbin_transform_options *, void *, rowbin_bins **, rowbin_error *));
FIELD(rowbin_api, 240, bins_import,
      int32_t (*)(const rowbin_context *, const rowbin_row_wise_arrays *, void *, rowbin_bins **,
                  rowbin_error *));
FIELD(rowbin_api, 248, bins_borrow,
      int32_t (*)(const rowbin_context *, const rowbin_row_wise_arrays *, rowbin_bins **,
                  rowbin_error *));
FIELD(rowbin_api, 256, bins_destroy, void (*)(rowbin_bins *));
FIELD(rowbin_api, 264, bins_get_row_wise_data,
      int32_t (*)(const rowbin_bins *, rowbin_row_wise_data *, rowbin_error *));
FIELD(rowbin_api, 272, bins_get_state,
      int32_t (*)(const rowbin_bins *, rowbin_state **, rowbin_error *));
FIELD(rowbin_api, 280, bins_from_state,
      int32_t (*)(const rowbin_context *, const rowbin_named_array *, int64_t, void *,
                  rowbin_bins **, rowbin_error *));
FIELD(rowbin_api, 288, bins_take,
      int32_t (*)(const rowbin_bins *, const rowbin_array *, void *, rowbin_bins **,
                  rowbin_error *));
FIELD(rowbin_api, 296, bins_lookup,
      int32_t (*)(const rowbin_bins *, const rowbin_lookup_args *, void *, rowbin_error *));
FIELD(rowbin_api, 304, bins_to_dense,
      int32_t (*)(const rowbin_bins *, const rowbin_array *, void *, rowbin_error *));
FIELD(rowbin_api, 312, bins_histogram,
      int32_t (*)(const rowbin_bins *, const rowbin_histogram_args *, void *, rowbin_error *));
FIELD(rowbin_api, 320, histogram_bound,
      int32_t (*)(const rowbin_context *, const rowbin_array *, const rowbin_array *, uint32_t,
                  void *, rowbin_error *));
FIELD(rowbin_api, 328, bins_histogram_scratch_bytes,
      int32_t (*)(const rowbin_bins *, const rowbin_histogram_args *, uint64_t *, rowbin_error *));
FIELD(rowbin_api, 336, fill_is_max,
      int32_t (*)(const rowbin_context *, const rowbin_array *, int64_t, const rowbin_array *,
                  uint32_t, void *, rowbin_error *));
FIELD(rowbin_api, 344, is_max,
      int32_t (*)(const rowbin_context *, const rowbin_is_max_args *, void *, rowbin_error *));
FIELD(rowbin_api, 352, is_max_scratch_bytes,
      int32_t (*)(const rowbin_context *, const rowbin_is_max_args *, uint64_t *, rowbin_error *));

SIZED(rowbin_load_options, 32);
FIELD(rowbin_load_options, 0, size, uint32_t);
FIELD(rowbin_load_options, 4, device, int32_t);
FIELD(rowbin_load_options, 8, backend, const char *);
FIELD(rowbin_load_options, 16, directory, const char *);
FIELD(rowbin_load_options, 24, path, const char *);

SIZED(rowbin_verdict, 4632);
FIELD(rowbin_verdict, 0, size, uint32_t);
FIELD(rowbin_verdict, 4, candidates, int32_t);
FIELD(rowbin_verdict, 8, backend, const char *);
FIELD(rowbin_verdict, 16, api, const rowbin_api *);
FIELD(rowbin_verdict, 24, reason, rowbin_error);
FIELD(rowbin_verdict, 536, path, char[4096]);

// ---- Since 1.1 ----------------------------------------------------------------------------------

CONSTANT(ROWBIN_NO_NORM, 64);
CONSTANT(ROWBIN_SCHEMA_PER_BATCH, 128);
CONSTANT(ROWBIN_MAX_LEAVES, 131072);
CONSTANT(ROWBIN_MAX_OUTPUTS, 127);
CONSTANT(ROWBIN_MAX_GAINS, 256);
CONSTANT(ROWBIN_STACK_BYTES, 131072);

STRUCT(rowbin_arrow_schema, 72);
FIELD(rowbin_arrow_schema, 0, format, const char *);
FIELD(rowbin_arrow_schema, 8, name, const char *);
FIELD(rowbin_arrow_schema, 16, metadata, const char *);
FIELD(rowbin_arrow_schema, 24, flags, int64_t);
FIELD(rowbin_arrow_schema, 32, n_children, int64_t);
FIELD(rowbin_arrow_schema, 40, children, struct rowbin_arrow_schema **);
FIELD(rowbin_arrow_schema, 48, dictionary, struct rowbin_arrow_schema *);
FIELD(rowbin_arrow_schema, 56, release, void (*)(struct rowbin_arrow_schema *));
FIELD(rowbin_arrow_schema, 64, private_data, void *);

STRUCT(rowbin_arrow_array, 80);
FIELD(rowbin_arrow_array, 0, length, int64_t);
FIELD(rowbin_arrow_array, 8, null_count, int64_t);
FIELD(rowbin_arrow_array, 16, offset, int64_t);
FIELD(rowbin_arrow_array, 24, n_buffers, int64_t);
FIELD(rowbin_arrow_array, 32, n_children, int64_t);
FIELD(rowbin_arrow_array, 40, buffers, const void **);
FIELD(rowbin_arrow_array, 48, children, struct rowbin_arrow_array **);
FIELD(rowbin_arrow_array, 56, dictionary, struct rowbin_arrow_array *);
FIELD(rowbin_arrow_array, 64, release, void (*)(struct rowbin_arrow_array *));
FIELD(rowbin_arrow_array, 72, private_data, void *);

STRUCT(rowbin_arrow_stream, 40);
FIELD(rowbin_arrow_stream, 0, get_schema,
      int (*)(struct rowbin_arrow_stream *, rowbin_arrow_schema *));
FIELD(rowbin_arrow_stream, 8, get_next,
      int (*)(struct rowbin_arrow_stream *, rowbin_arrow_array *));
FIELD(rowbin_arrow_stream, 16, get_last_error, const char *(*)(struct rowbin_arrow_stream *));
FIELD(rowbin_arrow_stream, 24, release, void (*)(struct rowbin_arrow_stream *));
FIELD(rowbin_arrow_stream, 32, private_data, void *);

FIELD(rowbin_fit_options, 56, max_categories, int64_t);

SIZED(rowbin_columns, 56);
FIELD(rowbin_columns, 0, size, uint32_t);
FIELD(rowbin_columns, 4, flags, uint32_t);
FIELD(rowbin_columns, 8, schema, const rowbin_arrow_schema *);
FIELD(rowbin_columns, 16, batch, const rowbin_arrow_array *);
FIELD(rowbin_columns, 24, batches, rowbin_arrow_stream *);
FIELD(rowbin_columns, 32, total_rows, int64_t);
FIELD(rowbin_columns, 40, present_counts, int64_t *);
FIELD(rowbin_columns, 48, unknown_counts, int64_t *);

SIZED(rowbin_take_args, 48);
FIELD(rowbin_take_args, 0, size, uint32_t);
FIELD(rowbin_take_args, 4, flags, uint32_t);
FIELD(rowbin_take_args, 8, rows, const rowbin_array *);
FIELD(rowbin_take_args, 16, values, const rowbin_array *);
FIELD(rowbin_take_args, 24, row_ptr, const rowbin_array *);
FIELD(rowbin_take_args, 32, scratch, rowbin_scratch);

FIELD(rowbin_histogram_args, 80, features, const rowbin_array *);
FIELD(rowbin_histogram_args, 88, channels, const rowbin_array *const *);
FIELD(rowbin_histogram_args, 96, channel_count, int64_t);

STRUCT(rowbin_splits, 72);
FIELD(rowbin_splits, 0, feature, const rowbin_array *);
FIELD(rowbin_splits, 8, threshold, const rowbin_array *);
FIELD(rowbin_splits, 16, left_bins, const rowbin_array *);
FIELD(rowbin_splits, 24, gain, const rowbin_array *);
FIELD(rowbin_splits, 32, left_sums, const rowbin_array *);
FIELD(rowbin_splits, 40, right_sums, const rowbin_array *);
FIELD(rowbin_splits, 48, left_value, const rowbin_array *);
FIELD(rowbin_splits, 56, right_value, const rowbin_array *);
FIELD(rowbin_splits, 64, usable, const rowbin_array *);

STRUCT(rowbin_tree, 72);
FIELD(rowbin_tree, 0, feature, const rowbin_array *);
FIELD(rowbin_tree, 8, threshold, const rowbin_array *);
FIELD(rowbin_tree, 16, left_bins, const rowbin_array *);
FIELD(rowbin_tree, 24, left, const rowbin_array *);
FIELD(rowbin_tree, 32, right, const rowbin_array *);
FIELD(rowbin_tree, 40, gain, const rowbin_array *);
FIELD(rowbin_tree, 48, value, const rowbin_array *);
FIELD(rowbin_tree, 56, hessian, const rowbin_array *);
FIELD(rowbin_tree, 64, rows, const rowbin_array *);

SIZED(rowbin_grower_options, 128);
FIELD(rowbin_grower_options, 0, size, uint32_t);
FIELD(rowbin_grower_options, 4, flags, uint32_t);
FIELD(rowbin_grower_options, 8, num_leaves, int32_t);
FIELD(rowbin_grower_options, 12, max_depth, int32_t);
FIELD(rowbin_grower_options, 16, learning_rate, double);
FIELD(rowbin_grower_options, 24, min_data_in_leaf, int64_t);
FIELD(rowbin_grower_options, 32, min_sum_hessian_in_leaf, double);
FIELD(rowbin_grower_options, 40, min_gain_to_split, double);
FIELD(rowbin_grower_options, 48, lambda_l1, double);
FIELD(rowbin_grower_options, 56, lambda_l2, double);
FIELD(rowbin_grower_options, 64, max_delta_step, double);
FIELD(rowbin_grower_options, 72, feature_fraction_bynode, double);
FIELD(rowbin_grower_options, 80, monotone_constraints, const int32_t *);
FIELD(rowbin_grower_options, 88, monotone_count, int64_t);
FIELD(rowbin_grower_options, 96, max_cat_to_onehot, int32_t);
FIELD(rowbin_grower_options, 100, max_cat_threshold, int32_t);
FIELD(rowbin_grower_options, 104, cat_smooth, double);
FIELD(rowbin_grower_options, 112, cat_l2, double);
FIELD(rowbin_grower_options, 120, min_data_per_group, int64_t);

SIZED(rowbin_grower_info, 32);
FIELD(rowbin_grower_info, 0, size, uint32_t);
FIELD(rowbin_grower_info, 4, num_leaves, int32_t);
FIELD(rowbin_grower_info, 8, left_bins_width, int64_t);
FIELD(rowbin_grower_info, 16, features, int64_t);
FIELD(rowbin_grower_info, 24, slots, int64_t);

SIZED(rowbin_best_splits_args, 128);
FIELD(rowbin_best_splits_args, 0, size, uint32_t);
FIELD(rowbin_best_splits_args, 4, flags, uint32_t);
FIELD(rowbin_best_splits_args, 8, sums, const rowbin_array *);
FIELD(rowbin_best_splits_args, 16, node_rows, const rowbin_array *);
FIELD(rowbin_best_splits_args, 24, features, const rowbin_array *);
FIELD(rowbin_best_splits_args, 32, bounds, const rowbin_array *);
FIELD(rowbin_best_splits_args, 40, splits, rowbin_splits);
FIELD(rowbin_best_splits_args, 112, scratch, rowbin_scratch);

SIZED(rowbin_grow_args, 192);
FIELD(rowbin_grow_args, 0, size, uint32_t);
FIELD(rowbin_grow_args, 4, flags, uint32_t);
FIELD(rowbin_grow_args, 8, gradients, const rowbin_array *);
FIELD(rowbin_grow_args, 16, hessians, const rowbin_array *);
FIELD(rowbin_grow_args, 24, rows, const rowbin_array *);
FIELD(rowbin_grow_args, 32, features, const rowbin_array *);
FIELD(rowbin_grow_args, 40, seed, uint64_t);
FIELD(rowbin_grow_args, 48, bound, const rowbin_array *);
FIELD(rowbin_grow_args, 56, total_rows, int64_t);
FIELD(rowbin_grow_args, 64, histogram_bytes, uint64_t);
FIELD(rowbin_grow_args, 72, sum_across, int32_t (*)(void *, const rowbin_array *, void *));
FIELD(rowbin_grow_args, 80, sum_across_data, void *);
FIELD(rowbin_grow_args, 88, tree, rowbin_tree);
FIELD(rowbin_grow_args, 160, leaves, const rowbin_array *);
FIELD(rowbin_grow_args, 168, scores, const rowbin_array *);
FIELD(rowbin_grow_args, 176, scratch, rowbin_scratch);

SIZED(rowbin_partition_args, 128);
FIELD(rowbin_partition_args, 0, size, uint32_t);
FIELD(rowbin_partition_args, 4, flags, uint32_t);
FIELD(rowbin_partition_args, 8, splits, rowbin_splits);
FIELD(rowbin_partition_args, 80, rows, const rowbin_array *);
FIELD(rowbin_partition_args, 88, node_offsets, const rowbin_array *);
FIELD(rowbin_partition_args, 96, out_rows, const rowbin_array *);
FIELD(rowbin_partition_args, 104, out_offsets, const rowbin_array *);
FIELD(rowbin_partition_args, 112, scratch, rowbin_scratch);

SIZED(rowbin_predict_args, 112);
FIELD(rowbin_predict_args, 0, size, uint32_t);
FIELD(rowbin_predict_args, 4, flags, uint32_t);
FIELD(rowbin_predict_args, 8, tree, rowbin_tree);
FIELD(rowbin_predict_args, 80, classes, int64_t);
FIELD(rowbin_predict_args, 88, out, const rowbin_array *);
FIELD(rowbin_predict_args, 96, scratch, rowbin_scratch);

SIZED(rowbin_best_first_args, 48);
FIELD(rowbin_best_first_args, 0, size, uint32_t);
FIELD(rowbin_best_first_args, 4, flags, uint32_t);
FIELD(rowbin_best_first_args, 8, x, const rowbin_array *);
FIELD(rowbin_best_first_args, 16, offsets, const rowbin_array *);
FIELD(rowbin_best_first_args, 24, out, const rowbin_array *);
FIELD(rowbin_best_first_args, 32, scratch, rowbin_scratch);

SIZED(rowbin_ndcg_args, 104);
FIELD(rowbin_ndcg_args, 0, size, uint32_t);
FIELD(rowbin_ndcg_args, 4, flags, uint32_t);
FIELD(rowbin_ndcg_args, 8, scores, const rowbin_array *);
FIELD(rowbin_ndcg_args, 16, labels, const rowbin_array *);
FIELD(rowbin_ndcg_args, 24, offsets, const rowbin_array *);
FIELD(rowbin_ndcg_args, 32, gains, const double *);
FIELD(rowbin_ndcg_args, 40, gain_count, int64_t);
FIELD(rowbin_ndcg_args, 48, at, const int32_t *);
FIELD(rowbin_ndcg_args, 56, at_count, int64_t);
FIELD(rowbin_ndcg_args, 64, query_weights, const rowbin_array *);
FIELD(rowbin_ndcg_args, 72, out, const rowbin_array *);
FIELD(rowbin_ndcg_args, 80, mean, const rowbin_array *);
FIELD(rowbin_ndcg_args, 88, scratch, rowbin_scratch);

SIZED(rowbin_lambdarank_args, 104);
FIELD(rowbin_lambdarank_args, 0, size, uint32_t);
FIELD(rowbin_lambdarank_args, 4, flags, uint32_t);
FIELD(rowbin_lambdarank_args, 8, scores, const rowbin_array *);
FIELD(rowbin_lambdarank_args, 16, labels, const rowbin_array *);
FIELD(rowbin_lambdarank_args, 24, offsets, const rowbin_array *);
FIELD(rowbin_lambdarank_args, 32, gains, const double *);
FIELD(rowbin_lambdarank_args, 40, gain_count, int64_t);
FIELD(rowbin_lambdarank_args, 48, weights, const rowbin_array *);
FIELD(rowbin_lambdarank_args, 56, truncation, int64_t);
FIELD(rowbin_lambdarank_args, 64, sigmoid, double);
FIELD(rowbin_lambdarank_args, 72, gradients, const rowbin_array *);
FIELD(rowbin_lambdarank_args, 80, hessians, const rowbin_array *);
FIELD(rowbin_lambdarank_args, 88, scratch, rowbin_scratch);

FIELD(rowbin_api, 360, bins_take_into,
      int32_t (*)(const rowbin_bins *, const rowbin_take_args *, void *, rowbin_error *));
FIELD(rowbin_api, 368, bins_take_into_scratch_bytes,
      int32_t (*)(const rowbin_bins *, const rowbin_take_args *, uint64_t *, rowbin_error *));
FIELD(rowbin_api, 376, bins_partition,
      int32_t (*)(const rowbin_bins *, const rowbin_partition_args *, void *, rowbin_error *));
FIELD(rowbin_api, 384, bins_partition_scratch_bytes,
      int32_t (*)(const rowbin_bins *, const rowbin_partition_args *, uint64_t *, rowbin_error *));
FIELD(rowbin_api, 392, bins_predict,
      int32_t (*)(const rowbin_bins *, const rowbin_predict_args *, void *, rowbin_error *));
FIELD(rowbin_api, 400, bins_leaves,
      int32_t (*)(const rowbin_bins *, const rowbin_predict_args *, void *, rowbin_error *));
FIELD(rowbin_api, 408, bins_predict_scratch_bytes,
      int32_t (*)(const rowbin_bins *, const rowbin_predict_args *, uint64_t *, rowbin_error *));
FIELD(rowbin_api, 416, best_first,
      int32_t (*)(const rowbin_context *, const rowbin_best_first_args *, void *, rowbin_error *));
FIELD(rowbin_api, 424, best_first_scratch_bytes,
      int32_t (*)(const rowbin_context *, const rowbin_best_first_args *, uint64_t *,
                  rowbin_error *));
FIELD(rowbin_api, 432, ndcg,
      int32_t (*)(const rowbin_context *, const rowbin_ndcg_args *, void *, rowbin_error *));
FIELD(rowbin_api, 440, ndcg_scratch_bytes,
      int32_t (*)(const rowbin_context *, const rowbin_ndcg_args *, uint64_t *, rowbin_error *));
FIELD(rowbin_api, 448, lambdarank,
      int32_t (*)(const rowbin_context *, const rowbin_lambdarank_args *, void *, rowbin_error *));
FIELD(rowbin_api, 456, lambdarank_scratch_bytes,
      int32_t (*)(const rowbin_context *, const rowbin_lambdarank_args *, uint64_t *,
                  rowbin_error *));
FIELD(rowbin_api, 464, grower_create,
      int32_t (*)(const rowbin_context *, const rowbin_binner *, const rowbin_grower_options *,
                  void *, rowbin_grower **, rowbin_error *));
FIELD(rowbin_api, 472, grower_destroy, void (*)(rowbin_grower *));
FIELD(rowbin_api, 480, grower_get_info,
      int32_t (*)(const rowbin_grower *, rowbin_grower_info *, rowbin_error *));
FIELD(rowbin_api, 488, grower_best_splits,
      int32_t (*)(const rowbin_grower *, const rowbin_best_splits_args *, void *, rowbin_error *));
FIELD(rowbin_api, 496, grower_best_splits_scratch_bytes,
      int32_t (*)(const rowbin_grower *, const rowbin_best_splits_args *, uint64_t *,
                  rowbin_error *));
FIELD(rowbin_api, 504, grower_grow,
      int32_t (*)(const rowbin_grower *, const rowbin_bins *, const rowbin_grow_args *, void *,
                  rowbin_error *));
FIELD(rowbin_api, 512, grower_grow_scratch_bytes,
      int32_t (*)(const rowbin_grower *, const rowbin_bins *, const rowbin_grow_args *, uint64_t *,
                  rowbin_error *));
FIELD(rowbin_api, 520, binner_fit_columns,
      int32_t (*)(const rowbin_context *, const rowbin_columns *, const rowbin_fit_options *,
                  void *, rowbin_binner **, rowbin_error *));
FIELD(rowbin_api, 528, binner_transform_columns,
      int32_t (*)(const rowbin_binner *, const rowbin_context *, const rowbin_columns *,
                  const rowbin_transform_options *, void *, rowbin_bins **, rowbin_error *));
FIELD(rowbin_api, 536, binner_encode_columns,
      int32_t (*)(const rowbin_binner *, const rowbin_context *, const rowbin_columns *,
                  rowbin_export **, rowbin_error *));
FIELD(rowbin_api, 544, bins_concatenate,
      int32_t (*)(const rowbin_bins *const *, int64_t, const rowbin_transform_options *, void *,
                  rowbin_bins **, rowbin_error *));
FIELD(rowbin_api, 552, metadata_concatenate,
      int32_t (*)(const rowbin_metadata *const *, int64_t, void *, rowbin_metadata **,
                  rowbin_error *));
FIELD(rowbin_api, 560, metadata_take,
      int32_t (*)(const rowbin_metadata *, const rowbin_array *, void *, rowbin_metadata **,
                  rowbin_error *));
