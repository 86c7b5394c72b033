// The rowbin plugin table: all that a host needs besides dlopen and dlsym.
//
// Versions. Within a major version slots, struct fields and constants are only ever appended.
//
// Sized structs. A struct that starts with `size` is zeroed by the caller, who sets `size` to its
// sizeof; zero is every other field's default. A plugin reads a shorter struct as if the rest were
// zero, and refuses a longer one unless the bytes that it does not know are zero. It fills an
// output struct up to `size`. Pointers named `options` may be NULL.
//
// Errors. A slot returns a status, and on failure describes it in `error` unless that is NULL. A
// failed call changes no object and makes none, but may have written to an output array. A plugin
// never prints, aborts or exits.
//
// Memory and streams. `stream` is a cudaStream_t (NULL is the default stream); the CPU build
// ignores it. Arguments are borrowed, never kept. Each slot that touches arrays is of one kind:
//   [ingest]  takes host memory or the context's, validates it, and is complete on return.
//   [compute] takes the context's memory and enqueues work on `stream`, so its arrays and objects
//             must outlive that work. It waits only to check the contents that it relies on. With
//             ROWBIN_UNCHECKED, or nothing to check, it can be captured in a CUDA graph; bad
//             contents then give an unspecified result but never an access out of bounds.
// An output array may have any strides that keep its elements apart, and must not overlap an
// input. Row lists, offsets, node ids and indices are int32 or int64. An array that changes during
// a call gives an error or an unspecified result, and again no access out of bounds.
//
// Threads. Any number of threads may use one context and read one object at once. A slot that
// takes a non-const object needs that object to itself. Objects and contexts may be destroyed in
// any order, by the plugin that made them. After fork the CPU build keeps working, and the CUDA
// build returns ROWBIN_WRONG_STATE. A calling thread needs ROWBIN_STACK_BYTES of stack,
// besides what its callbacks use. A slot that is given bins works in their context.
//
// Callbacks run on the thread that calls a slot or makes a release, never on the plugin's own, and
// so on several threads at once if the host uses several. They must return: no exception, panic or
// longjmp may cross the plugin. All but Arrow's find the context's device current, and must leave
// it so. They may call other slots, but not on an object that the call needs to itself.
#ifndef ROWBIN_H
#define ROWBIN_H

#include "rowbin_array.h"
#include "rowbin_arrow.h"

#ifdef __cplusplus
extern "C" {
#endif

#define ROWBIN_RELEASE "0.2.0"

#define ROWBIN_ABI_MAJOR 1
#define ROWBIN_ABI_MINOR 1
#define ROWBIN_ABI_VERSION ((ROWBIN_ABI_MAJOR << 16) | ROWBIN_ABI_MINOR)

#define ROWBIN_MAX_ROWS 2147483647
#define ROWBIN_MAX_FEATURES 134217728
#define ROWBIN_MAX_SLOTS 2147483647
#define ROWBIN_MAX_BINS 65536 // of one feature
#define ROWBIN_MAX_CHANNELS 256
#define ROWBIN_MAX_LEAVES 131072
#define ROWBIN_MAX_OUTPUTS 127 // of one leaf
#define ROWBIN_MAX_GAINS 256
#define ROWBIN_STACK_BYTES 131072

// ---- Errors -------------------------------------------------------------------------------------

typedef int32_t rowbin_status;
enum {
    ROWBIN_OK = 0,
    ROWBIN_BAD_ARGUMENT = 1,   // a wrong value, shape or content
    ROWBIN_BAD_TYPE = 2,       // a dtype that the argument cannot have
    ROWBIN_WRONG_DEVICE = 3,   // an array in memory that the call cannot use
    ROWBIN_OVER_LIMIT = 4,     // past one of the ROWBIN_MAX_ limits
    ROWBIN_WRONG_STATE = 5,    // right arguments, but not for this object or process
    ROWBIN_UNSUPPORTED = 6,    // asks for more than this plugin or machine offers
    ROWBIN_OUT_OF_MEMORY = 7,  // memory or threads; a smaller call may work
    ROWBIN_DEVICE_FAILURE = 8, // a CUDA error; after a fault in a kernel every later call fails
    ROWBIN_CANCELLED = 9,      // `should_stop` or `sum_across` said so. Since 1.1
};

typedef struct rowbin_error {
    rowbin_status status;
    char message[508]; // names the argument, the position and the value
} rowbin_error;

// ---- Flags: each slot says which it takes, and refuses the others -------------------------------

enum {
    ROWBIN_UNCHECKED = 1 << 0,         // do not wait for the device to check contents
    ROWBIN_IN_PLACE = 1 << 1,          // overwrite a metadata field at its present address
    ROWBIN_COUNTS = 1 << 2,            // append a channel of row counts to a histogram
    ROWBIN_ABSENT_IS_MISSING = 1 << 3, // an absent CSR entry is NaN rather than zero
    ROWBIN_NO_SIMD = 1 << 4,           // baseline instructions only, as ROWBIN_SIMD=0 asks
    ROWBIN_NO_AXES = 1 << 5,           // reduce no axis, so that each element is a group
    ROWBIN_NO_NORM = 1 << 6,           // LambdaRank without its normalisation. Since 1.1
    ROWBIN_SCHEMA_PER_BATCH = 1 << 7,  // ask a stream for its schema after each batch. Since 1.1
};

// ---- Contexts -----------------------------------------------------------------------------------

// One device, and the host threads that work for it.
typedef struct rowbin_context rowbin_context;

// A call that runs long asks this about every 50 ms. Non-zero cancels the call, which changes no
// object; work that is already on a GPU's stream is not recalled. Since 1.1.
typedef int32_t rowbin_should_stop(void *data);

// A piece of the context's memory from the host's allocator. The plugin says what it wants, and
// takes back only `address` and `tag`. The struct itself lasts for one callback. Since 1.1.
typedef struct rowbin_block {
    uint32_t size; // the plugin's sizeof: a field past it does not exist
    // Scratch is freed before its call returns, while work on `stream` may still use it; if that
    // stream is capturing, so may every launch of the graph. Any other block is freed once the
    // device has finished all earlier work, when `stream` may no longer exist. Some stream may be
    // capturing then, so that must not use the default stream or wait for the device. The plugin's
    // own wait takes one byte from cudaMalloc, without which such a capture fails.
    int32_t is_scratch;
    uint64_t bytes; // never 0
    void *stream;   // the block must be fit for work that is enqueued here from now on
    void *address;  // a multiple of 64
    void *tag;      // whatever the host wants to see again when the block is freed
} rowbin_block;

// To refuse a block, return the status for the call to fail with, and a reason in `error`, which is
// never NULL. Only grow's copy of dense bins can be done without. Each block that was given is
// freed once, except by the CUDA build in a forked child or once CUDA has shut down. Since 1.1.
typedef rowbin_status rowbin_allocate_block(void *data, rowbin_block *block, rowbin_error *error);
typedef void rowbin_free_block(void *data, const rowbin_block *block);

typedef struct rowbin_context_options {
    uint32_t size;
    uint32_t flags;  // ROWBIN_NO_SIMD
    int32_t device;  // a CUDA ordinal; negative means 0. The CPU build ignores it
    int32_t threads; // default: ROWBIN_NUM_THREADS, else the CPUs that the process may use
    // Since 1.1. It and its data must serve as long as the context or any object made in it lives.
    rowbin_should_stop *should_stop; // may be NULL
    void *should_stop_data;
    // Since 1.1. Both or neither: the source of all arrays and scratch in the context's memory.
    // They and their data must serve that long too, and until every block is back. Exports and
    // states hold blocks, and so may a binner that has transformed in the context. The plugin still
    // takes host memory itself, for binners, samples, encoded columns and bookkeeping.
    rowbin_allocate_block *allocate_block;
    rowbin_free_block *free_block;
    void *allocator_data;
} rowbin_context_options;

typedef struct rowbin_context_info {
    uint32_t size;
    int32_t threads;
    rowbin_device device;    // what an array in the context's memory says
    const char *description; // for people, such as "CPU with AVX2"; lives as long as the context
} rowbin_context_info;

// ---- State: an object as plain arrays -----------------------------------------------------------

typedef struct rowbin_named_array {
    const char *name;
    rowbin_array array;
} rowbin_named_array;

// Read-only arrays, laid out as exports are and row-major, that stay valid until `release` is
// called. No two kinds of object share a name and `_from_state` slots pass over names that are not
// theirs, so one list can hold a binner, bins and metadata. Each kind has a version among its
// arrays, and a newer one is ROWBIN_UNSUPPORTED. docs/data-layout.md lists names and shapes.
typedef struct rowbin_state {
    int64_t count;
    const rowbin_named_array *arrays;
    void (*release)(struct rowbin_state *self);
} rowbin_state;

// ---- Metadata -----------------------------------------------------------------------------------

// Labels, weights, queries and init scores in the context's memory. Every field takes any dtype:
// numbers round to the nearest stored float and must stay finite, and queries take whole numbers.
typedef struct rowbin_metadata rowbin_metadata;

enum {
    ROWBIN_FIELD_LABEL = 0,            // float32 [rows]
    ROWBIN_FIELD_WEIGHT = 1,           // float32 [rows]
    ROWBIN_FIELD_QUERY_BOUNDARIES = 2, // int32 [queries + 1]
    ROWBIN_FIELD_QUERY_WEIGHT = 3,     // float32 [queries]: as given, else the mean row weight
    ROWBIN_FIELD_INIT_SCORE = 4,       // float64 [rows, classes], stored class-major
};

enum {
    ROWBIN_QUERY_AS_BOUNDARIES = 0, // [queries + 1], from 0 to rows, never falling
    ROWBIN_QUERY_AS_SIZES = 1,      // [queries], adding up to rows
    ROWBIN_QUERY_AS_IDS = 2,        // [rows]; an id may not come back after another
};

typedef struct rowbin_metadata_fields {
    uint32_t size;
    int32_t query_form; // ROWBIN_QUERY_AS_: how `queries` is given
    int64_t rows;
    const rowbin_array *label;
    const rowbin_array *weight;
    const rowbin_array *queries;
    const rowbin_array *query_weight;
    const rowbin_array *init_score; // [rows], [rows, classes], or flat and class-major
} rowbin_metadata_fields;

typedef struct rowbin_metadata_info {
    uint32_t size;
    int32_t classes; // 0 without init scores
    int64_t rows;
    int64_t queries; // 0 without queries
} rowbin_metadata_info;

// ---- Binners ------------------------------------------------------------------------------------

// Where each feature's bins begin and end. Immutable host data that serves every context.
typedef struct rowbin_binner rowbin_binner;

// A matrix of any dtype: dense if `row_ptr` is NULL, else CSR. Rows of CSR need not be sorted, but
// may not repeat a column.
typedef struct rowbin_features {
    uint32_t size;
    uint32_t flags;              // none yet
    const rowbin_array *values;  // dense [rows, features], or CSR [entries]
    const rowbin_array *row_ptr; // [rows + 1], from 0 to entries
    const rowbin_array *columns; // [entries]
    int64_t features;            // CSR only
} rowbin_features;

// UTF-8 strings back to back, in host memory: string i is bytes[offsets[i]] up to offsets[i + 1].
typedef struct rowbin_strings {
    int64_t count;
    const int64_t *offsets; // [count + 1], from 0; may be NULL if count is 0
    const char *bytes;
} rowbin_strings;

// Names that a binner carries for its host. Category c of feature f is called
// categories[first_category[f] + c].
typedef struct rowbin_names {
    uint32_t size;
    uint32_t flags;         // none yet
    rowbin_strings columns; // one per feature, or none
    rowbin_strings categories;
    const int64_t *first_category; // [features + 1], or NULL if no category has a name
    rowbin_strings classes;        // what each label number stands for, if the labels were text
} rowbin_names;

typedef struct rowbin_fit_options {
    uint32_t size;
    uint32_t flags;          // ROWBIN_ABSENT_IS_MISSING
    int32_t max_bin;         // default 255; counts the bins of zero and NaN
    int32_t min_data_in_bin; // default 3
    int64_t sample_rows;     // default 200,000; negative means every row
    uint64_t seed;
    const int32_t *categorical; // feature numbers, in host memory
    int64_t categorical_count;
    const rowbin_names *names;
    // Since 1.1. All but this many of a feature's commonest categories take bin 0. Default: no cap.
    int64_t max_categories;
} rowbin_fit_options;

// A table in host memory, as Arrow record batches: struct arrays whose children are the columns.
// Give `batch` and its `schema`, or else `batches`. All three stay the caller's to release. A call
// reads `batches` to the end, or to a failure, so each call needs its own. It releases each batch
// before it asks for the next, and holds nothing of the stream on return. If the producer fails, so
// does the call: with ROWBIN_OUT_OF_MEMORY for ENOMEM, else ROWBIN_BAD_ARGUMENT. Buffers must be as
// long as their lengths and offsets say, since Arrow gives no way to check that.
// A fit needs distinct column names. docs/columns.md lists the types and says how names are
// matched. Since 1.1.
typedef struct rowbin_columns {
    uint32_t size;
    uint32_t flags; // ROWBIN_SCHEMA_PER_BATCH, for batches that differ in their types
    const rowbin_arrow_schema *schema;
    const rowbin_arrow_array *batch;
    rowbin_arrow_stream *batches;
    int64_t total_rows; // exactly what the table holds, or 0 if that is not known
    // Filled, unless NULL, by a call that is given a binner: int64 [features] in host memory. Of a
    // categorical feature, how many values are not missing, and how many of those the binner does
    // not know. They are 0 for other features.
    int64_t *present_counts, *unknown_counts;
} rowbin_columns;

// Numeric bins decided elsewhere, in host memory. Sparse rows omit the bin of an absent entry.
typedef struct rowbin_edges {
    uint32_t size;
    uint32_t flags; // ROWBIN_ABSENT_IS_MISSING, which gives every feature a missing bin
    int64_t features;
    const int64_t *offsets;     // [features + 1]: each feature's part of `edges`
    const double *edges;        // rising upper bounds; +inf may repeat, or be left implied
    const uint8_t *has_missing; // [features]: non-zero adds a last bin for NaN. May be NULL
    const rowbin_names *names;  // may be NULL
} rowbin_edges;

// Pointers into a binner, valid as long as it lives. Feature f has one slot per bin, from
// feature_offsets[f] up to feature_offsets[f + 1].
typedef struct rowbin_binner_info {
    uint32_t size;
    uint32_t flags; // ROWBIN_ABSENT_IS_MISSING
    int64_t features;
    int64_t slots;
    const int32_t *feature_offsets; // [features + 1]
    // [slots]. Numeric: the bin's inclusive upper bound, or NaN for the missing bin, which is the
    // last. Categorical: the bin's category; bin 0 has -1 and takes missing, rare and unseen ones.
    const double *edges;
    const uint8_t *is_categorical; // [features]
    const int32_t *missing_bins;   // [features]; -1 where NaN takes zero's bin
    const int32_t *omitted_bins;   // [features]: the bin that sparse rows do not store
    const rowbin_names *names;     // never NULL
} rowbin_binner_info;

// ---- Bins ---------------------------------------------------------------------------------------

// Binned features, row by row, in the context's memory. Immutable.
//   Sparse: `row_ptr` [rows + 1], and `values` that are slot numbers, ascending within a row. No
//           feature's omitted bin is stored.
//   Dense:  `values` [rows, features] of bin ids, and no `row_ptr`.
typedef struct rowbin_bins rowbin_bins;

enum {
    ROWBIN_LAYOUT_AUTO = 0, // whichever takes fewer bytes; dense on a tie
    ROWBIN_LAYOUT_SPARSE = 1,
    ROWBIN_LAYOUT_DENSE = 2,
};

// Widths default to the narrowest that fit, and one that is too narrow is an error. Under
// ROWBIN_LAYOUT_AUTO, a width that only the sparse layout has selects it.
typedef struct rowbin_transform_options {
    uint32_t size;
    int32_t layout;
    int32_t value_bits;   // 8 or 16; for sparse also 32
    int32_t row_ptr_bits; // 16, 32 or 64
} rowbin_transform_options;

// The caller releases all four exports.
typedef struct rowbin_row_wise_data {
    uint32_t size;
    int32_t is_sparse;
    int32_t value_bits;
    int32_t row_ptr_bits; // 0 if dense
    int64_t value_count;
    int64_t rows;
    int64_t features;
    int64_t slots;                  // the last feature offset
    int64_t max_bins;               // of any one feature
    rowbin_export *values;          // unsigned
    rowbin_export *row_ptr;         // unsigned; NULL if dense
    rowbin_export *feature_offsets; // int32 [features + 1]
    rowbin_export *omitted_bins;    // int32 [features]
} rowbin_row_wise_data;

// Row-wise data held by the caller, in signed or unsigned integers.
typedef struct rowbin_row_wise_arrays {
    uint32_t size;
    uint32_t flags; // none yet
    const rowbin_array *values;
    const rowbin_array *row_ptr;         // NULL for the dense layout
    const rowbin_array *feature_offsets; // the first need not be 0
    const rowbin_array *omitted_bins;    // -1, or NULL for all: an absent entry counts nowhere
    int64_t slots;                       // bins_borrow only, as in rowbin_row_wise_data
    int64_t max_bins;                    // likewise
} rowbin_row_wise_arrays;

// The bin of one feature in each of n rows: -1 where it is absent and nothing is omitted.
typedef struct rowbin_lookup_args {
    uint32_t size;
    uint32_t flags;               // ROWBIN_UNCHECKED
    const rowbin_array *rows;     // [n]; NULL means every row
    const rowbin_array *features; // [n], or rank 0 for all rows; NULL means `feature`
    int64_t feature;
    const rowbin_array *out; // int32 [n]
} rowbin_lookup_args;

// Working memory for a compute call: in the context's memory, 16-byte aligned, of any contents, and
// the call's alone until its work is done. Without it the call uses the context's allocator, else
// a stream-ordered pool. A GPU that has no pools then waits for the work, and refuses a capture.
// A checked call takes a few bytes from there in any case.
typedef struct rowbin_scratch {
    void *data;
    uint64_t bytes;
} rowbin_scratch;

// The listed rows, in order and with repeats, into compact arrays whose sizes do not depend on any
// contents. A checked call refuses sparse rows that do not fit. Unchecked, `row_ptr` still says
// what they hold if its type is wide enough, and values past the room are dropped. Since 1.1.
typedef struct rowbin_take_args {
    uint32_t size;
    uint32_t flags;           // ROWBIN_UNCHECKED
    const rowbin_array *rows; // [n]
    // Integers as wide as the bins' own. Dense: [n, features]. Sparse: of any length, with the
    // spare places zeroed, or NULL to learn `row_ptr` alone.
    const rowbin_array *values;
    const rowbin_array *row_ptr; // [n + 1] integers of 16 bits or more; NULL if dense
    rowbin_scratch scratch;
} rowbin_take_args;

// Exact sums of `values` per node, slot and channel, omitted bins included. Each value is first
// rounded, half to even, to a multiple of 2^(e - b): 2^e is the least power of two not below its
// channel's bound, and b = min(30, 53 - ceil(log2(total_rows))). A value that is not finite or
// exceeds the bound is an error. With neither `rows` nor `node_ids`, all rows make one node.
typedef struct rowbin_histogram_args {
    uint32_t size;
    uint32_t flags;                   // ROWBIN_COUNTS, ROWBIN_UNCHECKED
    const rowbin_array *values;       // float32 [rows, channels], or [rows] for one channel
    const rowbin_array *rows;         // a list of row numbers; repeats count again
    const rowbin_array *node_offsets; // [nodes + 1], spanning `rows`; NULL means one node
    const rowbin_array *node_ids;     // [rows], in place of a list; -1 skips the row
    const rowbin_array *bound;        // float32 [channels]; default: the largest magnitudes
    int64_t total_rows;               // default: the row count. Shards pass global figures
    const rowbin_array *out; // float64 or float32 [nodes, slots, channels (+ 1 for counts)]
    rowbin_scratch scratch;
    // Since 1.1.
    const rowbin_array *features; // bool [features]; the others are zero. NULL means all
    // In place of `values`: `channel_count` arrays, each float32 [rows], listed in host memory.
    const rowbin_array *const *channels;
    int64_t channel_count;
} rowbin_histogram_args;

// ---- Is-max -------------------------------------------------------------------------------------

// Finds the winner of each group of `x`. The lowest logical index wins a tie, -0 ties with +0, and
// the first NaN beats everything. An empty group gets no 1 and index -1. With no `axes`, `offsets`
// or ROWBIN_NO_AXES, the whole array is one group.
typedef struct rowbin_is_max_args {
    uint32_t size;
    uint32_t flags; // ROWBIN_UNCHECKED, ROWBIN_NO_AXES
    const rowbin_array *x;
    const int32_t *axes; // reduced jointly: in host memory, in any order, negative from the end
    int64_t axis_count;
    const rowbin_array *offsets; // [segments + 1], spanning the vector `x`
    // Either output may be NULL. The mask has x's shape and any dtype, and may be x itself. The
    // index has x's shape with the reduced axes left out or of length 1, and counts row-major
    // within them; for segments it is [segments] and holds positions in x.
    const rowbin_array *mask;
    const rowbin_array *index;
    rowbin_scratch scratch;
} rowbin_is_max_args;

// ---- Trees. Since 1.1 ---------------------------------------------------------------------------

// One rule routes every row: it goes left if its bin is from 0 to `threshold`, or is among
// `left_bins`, which is padded with -1. docs/trees.md says how splits are found and trees grown.

// These two structs are part of others, and so never grow.

// The best split of each node. Where there is none, indices are -1 and the rest is 0.
typedef struct rowbin_splits {
    const rowbin_array *feature;                  // int32 [nodes]
    const rowbin_array *threshold;                // int32 [nodes]
    const rowbin_array *left_bins;                // int32 [nodes, width]
    const rowbin_array *gain;                     // float64 [nodes]
    const rowbin_array *left_sums, *right_sums;   // float64 [nodes, channels]
    const rowbin_array *left_value, *right_value; // float64 [nodes, outputs], before learning_rate
    // Bool [nodes, features]: unmasked, with a split that meets every limit.
    const rowbin_array *usable;
} rowbin_splits;

// A tree of up to `leaves` leaves and `nodes` = leaves - 1 nodes. A stack of trees has one more
// axis, in front, on every array, and is known by `feature`'s rank. Node 0 is the root; if it is
// unused the tree is leaf 0 alone. Unused indices are -1, and other unused entries 0.
typedef struct rowbin_tree {
    const rowbin_array *feature;      // int32 [nodes]
    const rowbin_array *threshold;    // int32 [nodes]
    const rowbin_array *left_bins;    // int32 [nodes, width]
    const rowbin_array *left, *right; // int32 [nodes]: a later node, or ~leaf
    const rowbin_array *gain;         // float64 [nodes]
    const rowbin_array *value;        // float64 [leaves], or [leaves, outputs]
    const rowbin_array *hessian;      // float64 [leaves]: the mean over the outputs
    const rowbin_array *rows;         // int64 [leaves]
} rowbin_tree;

// A binner's features and the options for splitting them, in one context. Immutable.
typedef struct rowbin_grower rowbin_grower;

// LightGBM's options. Zero means zero, except where a default is given. To have all of LightGBM's
// defaults, start from ROWBIN_GROWER_DEFAULTS.
typedef struct rowbin_grower_options {
    uint32_t size;
    uint32_t flags;       // ROWBIN_COUNTS: count each bin's rows, and do not estimate them
    int32_t num_leaves;   // default 31
    int32_t max_depth;    // default: no limit
    double learning_rate; // default 0.1
    int64_t min_data_in_leaf;
    double min_sum_hessian_in_leaf;
    double min_gain_to_split;
    double lambda_l1, lambda_l2;
    double max_delta_step;               // default: no limit
    double feature_fraction_bynode;      // default 1
    const int32_t *monotone_constraints; // -1, 0 or 1 for each feature, in host memory
    int64_t monotone_count;              // the number of features, or 0
    int32_t max_cat_to_onehot;
    int32_t max_cat_threshold; // default 32
    double cat_smooth;         // default 10
    double cat_l2;
    int64_t min_data_per_group;
} rowbin_grower_options;

// clang-format off
static const rowbin_grower_options ROWBIN_GROWER_DEFAULTS = {
    sizeof(rowbin_grower_options), 0,
    31, 0, 0.1,          // num_leaves to learning_rate
    20, 1e-3, 0,         // min_data_in_leaf to min_gain_to_split
    0, 0, 0, 1, NULL, 0, // lambda_l1 to monotone_count
    4, 32, 10, 10, 100,  // max_cat_to_onehot to min_data_per_group
};
// clang-format on

// The sizes of what a grower writes.
typedef struct rowbin_grower_info {
    uint32_t size;
    int32_t num_leaves;
    int64_t left_bins_width; // max_cat_threshold if any feature is categorical, else 1
    int64_t features;
    int64_t slots;
} rowbin_grower_info;

// The channels are each output's gradients, then each one's hessians, then counts if the grower has
// ROWBIN_COUNTS. A node's totals come from its first unmasked feature. Every unmasked feature is
// tried, whatever `feature_fraction_bynode` is.
typedef struct rowbin_best_splits_args {
    uint32_t size;
    uint32_t flags;                // ROWBIN_UNCHECKED
    const rowbin_array *sums;      // float64 [nodes, slots, channels]
    const rowbin_array *node_rows; // [nodes]: how many rows each has
    const rowbin_array *features;  // bool [features] or [nodes, features]; NULL means all
    const rowbin_array *bounds;    // float64 [nodes, 2]: the least and greatest value; may be NULL
    rowbin_splits splits;          // written
    rowbin_scratch scratch;
} rowbin_best_splits_args;

// Replaces each element of `array`, which is compact int64 in the context's memory, by its sum over
// all processes, in order with the work on `stream`. It is called equally often, and with the same
// lengths, in every process. Non-zero ends the call with ROWBIN_CANCELLED.
typedef int32_t rowbin_sum_across(void *data, const rowbin_array *array, void *stream);

// Node i is the i-th split. Its left child keeps the split leaf's number, and its right is leaf
// i + 1. An unchecked call only enqueues work if the grower has a `max_depth`, there is no
// `sum_across`, and `histogram_bytes` would hold both a level's histograms and, counted apart, a
// record of each node of every level: docs/trees.md has the sizes. Any other waits between rounds
// of splits, and so refuses a capture with ROWBIN_WRONG_STATE. All that is part of the scratch.
// Even with `scratch`, the first call that is not captured allocates a copy of dense bins' ids by
// feature, which they keep: not if they are borrowed or exceed `histogram_bytes`, or that one try
// is refused.
typedef struct rowbin_grow_args {
    uint32_t size;
    uint32_t flags;                // ROWBIN_UNCHECKED
    const rowbin_array *gradients; // float32 [rows], or [rows, outputs]
    const rowbin_array *hessians;  // float32 of that shape or [rows], not negative; NULL means 1
    const rowbin_array *rows;      // a list of row numbers; repeats count again. NULL means all
    const rowbin_array *features;  // bool [features]; NULL means all
    uint64_t seed;                 // for feature_fraction_bynode
    // These two are a histogram's. The bound is float32 [2 * outputs]: the gradients', then the
    // hessians', even if the outputs share them or they are all 1.
    const rowbin_array *bound;
    int64_t total_rows;
    uint64_t histogram_bytes; // default 4 GiB. At least one split's histograms are always kept
    // For shards, of either build and layout. They need `bound` and `total_rows`, and must agree on
    // those, the options, `features`, `seed` and `histogram_bytes`. Bad contents in one fail a
    // checked call in all. After any other failure a shard sums no more, so its host must tell the
    // others. `should_stop` is not asked.
    rowbin_sum_across *sum_across; // may be NULL
    void *sum_across_data;
    rowbin_tree tree;           // written; `value` has an axis of outputs if `gradients` has
    const rowbin_array *leaves; // int32 [rows]: of every row, listed or not. May be NULL
    // Float32 or float64, shaped as `gradients`: each row's leaf value is added in float64, and the
    // sum rounded. Only a device failure can leave that half done. May be NULL.
    const rowbin_array *scores;
    rowbin_scratch scratch;
} rowbin_grow_args;

// Node i becomes nodes 2i and 2i + 1, and rows keep their order. With no split, all go to 2i.
typedef struct rowbin_partition_args {
    uint32_t size;
    uint32_t flags;                   // ROWBIN_UNCHECKED
    rowbin_splits splits;             // only `feature`, `threshold` and `left_bins` are read
    const rowbin_array *rows;         // [n]; NULL means every row
    const rowbin_array *node_offsets; // [nodes + 1], spanning `rows`; NULL means one node
    const rowbin_array *out_rows;     // int32 [n]
    const rowbin_array *out_offsets;  // int32 [2 * nodes + 1]
    rowbin_scratch scratch;
} rowbin_partition_args;

// Sends every row down a tree or a stack. A checked call refuses a feature, bin or leaf that is out
// of range, and a child that is an earlier or an unused node, and then leaves `out` as it was.
typedef struct rowbin_predict_args {
    uint32_t size;
    uint32_t flags;   // ROWBIN_UNCHECKED; for bins_predict also ROWBIN_IN_PLACE, to add to `out`
    rowbin_tree tree; // `gain`, `hessian` and `rows` are not read, nor `value` by bins_leaves
    int64_t classes;  // ignored by bins_leaves; tree i adds to class i % classes. Default 1
    // bins_predict adds the trees in order, into float64 [rows, classes] (or [rows] for one class),
    // or [rows, outputs] for vector leaves, which take one class only. In place it is not cancelled
    // once it adds. bins_leaves fills int32 [rows], or [rows, trees] for a stack.
    const rowbin_array *out;
    rowbin_scratch scratch;
} rowbin_predict_args;

// ---- Ranking. Since 1.1 -------------------------------------------------------------------------

// Orders each segment of `x`, a vector of any dtype, by is-max's rule: NaN first, then from the
// largest down, with ties in order. Rows, and segments, number at most ROWBIN_MAX_ROWS.
typedef struct rowbin_best_first_args {
    uint32_t size;
    uint32_t flags; // ROWBIN_UNCHECKED
    const rowbin_array *x;
    const rowbin_array *offsets; // [segments + 1], spanning `x`
    // Positions in x: all of them as [rows], or each segment's first as [segments, top], padded
    // with -1.
    const rowbin_array *out;
    rowbin_scratch scratch;
} rowbin_best_first_args;

// In the next two structs, `scores` are finite float32 or float64 [rows], ordered as by best_first
// in the queries between `offsets`. `labels` are [rows] whole numbers of any dtype, each an index
// into `gains`: up to ROWBIN_MAX_GAINS numbers in host memory, from 0 to 1e100, that never fall.
// Without those, a label is at most 30 and gains 2^label - 1. Place p has discount 1 / log2(p + 2).

// Each query's NDCG at each cutoff. A query with nothing to gain has 1.
typedef struct rowbin_ndcg_args {
    uint32_t size;
    uint32_t flags; // ROWBIN_UNCHECKED
    const rowbin_array *scores, *labels, *offsets;
    const double *gains;
    int64_t gain_count;
    const int32_t *at; // positive cutoffs, in host memory
    int64_t at_count;
    const rowbin_array *query_weights; // finite float32 or float64 [queries]; NULL means 1
    const rowbin_array *out;           // float64 [queries, at_count]
    // Float64 [at_count]: the weighted mean, or NaN if the weights add up to 0. May be NULL.
    const rowbin_array *mean;
    rowbin_scratch scratch;
} rowbin_ndcg_args;

// LightGBM's objective of that name. docs/ranking.md has the formula.
typedef struct rowbin_lambdarank_args {
    uint32_t size;
    uint32_t flags; // ROWBIN_UNCHECKED, ROWBIN_NO_NORM
    const rowbin_array *scores, *labels, *offsets;
    const double *gains;
    int64_t gain_count;
    const rowbin_array *weights; // finite float32 or float64 [rows]; NULL means 1
    int64_t truncation;          // default 30: a pair counts if one of its rows is among the first
    double sigmoid;              // default 1; at most 1e30
    const rowbin_array *gradients, *hessians; // written: float32 [rows]
    rowbin_scratch scratch;
} rowbin_lambdarank_args;

// ---- The table ----------------------------------------------------------------------------------

typedef struct rowbin_api {
    uint32_t size;       // of this table; a slot past it does not exist
    uint32_t version;    // major << 16 | minor
    const char *backend; // "cpu" or "cuda"
    const char *release; // the plugin's ROWBIN_RELEASE

    // ---- Since 1.0 ----

    // Runs a kernel on `device` (negative means 0) to learn whether this build works here.
    rowbin_status (*probe)(int32_t device, rowbin_error *error);

    // No slot changes the calling thread's current CUDA device. Every destroy slot accepts NULL.
    rowbin_status (*context_create)(const rowbin_context_options *options, rowbin_context **context,
                                    rowbin_error *error);
    void (*context_destroy)(rowbin_context *context);
    rowbin_status (*context_get_info)(const rowbin_context *context, rowbin_context_info *info,
                                      rowbin_error *error);

    // Whose memory an address is, for hosts that are handed bare pointers.
    rowbin_status (*locate)(const void *address, rowbin_device *device, rowbin_error *error);
    // A writable, row-major, uninitialised array in the context's memory, fit for any stream. With
    // a host's allocator this waits for the default stream.
    rowbin_status (*allocate)(const rowbin_context *context, const rowbin_dtype *dtype,
                              int32_t ndim, const int64_t *shape, rowbin_export **array,
                              rowbin_error *error);
    // Copies after the stream's earlier work, and is complete on return. Either side may be host
    // memory or the context's; they must not overlap.
    rowbin_status (*copy)(const rowbin_context *context, void *to, const void *from, uint64_t bytes,
                          void *stream, rowbin_error *error);
    // Waits for the stream's work.
    rowbin_status (*synchronize)(const rowbin_context *context, void *stream, rowbin_error *error);

    // New metadata has no rows and no fields.
    rowbin_status (*metadata_create)(const rowbin_context *context, rowbin_metadata **metadata,
                                     rowbin_error *error);
    void (*metadata_destroy)(rowbin_metadata *metadata);
    // [ingest] Replaces the row count and all five fields, clearing those not given.
    rowbin_status (*metadata_init)(rowbin_metadata *metadata, const rowbin_metadata_fields *fields,
                                   void *stream, rowbin_error *error);
    // [ingest] Each setter replaces one field, and NULL clears it. With ROWBIN_IN_PLACE the field
    // must exist and keep its size; earlier exports then see the new values, as do those of
    // derived query weights. Given query weights last until the queries are set again.
    rowbin_status (*metadata_set_label)(rowbin_metadata *metadata, const rowbin_array *label,
                                        uint32_t flags, void *stream, rowbin_error *error);
    rowbin_status (*metadata_set_weights)(rowbin_metadata *metadata, const rowbin_array *weight,
                                          uint32_t flags, void *stream, rowbin_error *error);
    rowbin_status (*metadata_set_query)(rowbin_metadata *metadata, const rowbin_array *queries,
                                        int32_t query_form, const rowbin_array *query_weight,
                                        uint32_t flags, void *stream, rowbin_error *error);
    rowbin_status (*metadata_set_init_score)(rowbin_metadata *metadata,
                                             const rowbin_array *init_score, uint32_t flags,
                                             void *stream, rowbin_error *error);
    // Exports a ROWBIN_FIELD_ with no copy, or gives NULL if it is absent.
    rowbin_status (*metadata_get)(const rowbin_metadata *metadata, int32_t field,
                                  rowbin_export **array, rowbin_error *error);
    rowbin_status (*metadata_get_info)(const rowbin_metadata *metadata, rowbin_metadata_info *info,
                                       rowbin_error *error);
    // No copy: each array says whether it is in host memory or the context's.
    rowbin_status (*metadata_get_state)(const rowbin_metadata *metadata, rowbin_state **state,
                                        rowbin_error *error);
    // [ingest]
    rowbin_status (*metadata_from_state)(const rowbin_context *context,
                                         const rowbin_named_array *arrays, int64_t count,
                                         void *stream, rowbin_metadata **metadata,
                                         rowbin_error *error);

    // [ingest] Finds LightGBM's bins for at least one row and one feature. Above `sample_rows` it
    // reads, and validates, only the rows that binner_sample_rows names.
    rowbin_status (*binner_fit)(const rowbin_context *context, const rowbin_features *features,
                                const rowbin_fit_options *options, void *stream,
                                rowbin_binner **binner, rowbin_error *error);
    // The rows, ascending, that a fit with these options reads out of `total_rows`. Fitting on just
    // those rows gives the same binner. `rows` is host memory, or NULL to learn `count` alone.
    rowbin_status (*binner_sample_rows)(int64_t total_rows, const rowbin_fit_options *options,
                                        int32_t *rows, int64_t *count, rowbin_error *error);
    rowbin_status (*binner_from_edges)(const rowbin_edges *edges, rowbin_binner **binner,
                                       rowbin_error *error);
    void (*binner_destroy)(rowbin_binner *binner);
    rowbin_status (*binner_get_info)(const rowbin_binner *binner, rowbin_binner_info *info,
                                     rowbin_error *error);
    // A binner's state is in host memory, and is how it passes from one build to the other.
    rowbin_status (*binner_get_state)(const rowbin_binner *binner, rowbin_state **state,
                                      rowbin_error *error);
    rowbin_status (*binner_from_state)(const rowbin_named_array *arrays, int64_t count,
                                       rowbin_binner **binner, rowbin_error *error);
    // [ingest] Bins a matrix that has the binner's features and any number of rows.
    rowbin_status (*binner_transform)(const rowbin_binner *binner, const rowbin_context *context,
                                      const rowbin_features *features,
                                      const rowbin_transform_options *options, void *stream,
                                      rowbin_bins **bins, rowbin_error *error);

    // [ingest] Copies data binned elsewhere, keeping its widths where the layout has them. A row
    // has at most one entry per feature, and never the omitted bin.
    rowbin_status (*bins_import)(const rowbin_context *context,
                                 const rowbin_row_wise_arrays *arrays, void *stream,
                                 rowbin_bins **bins, rowbin_error *error);
    // Wraps compact arrays in the context's memory, for runtimes that trace or shard the exported
    // arrays themselves. Borrowed bins serve compute calls only. Making and destroying them touches
    // no device, and only the arrays must outlive enqueued work. `row_ptr` may span just a part of
    // `values`. Contents, `slots` and `max_bins` go unchecked, as under ROWBIN_UNCHECKED. The
    // widths are a layout's own, and 32 bits for `feature_offsets` and `omitted_bins`.
    rowbin_status (*bins_borrow)(const rowbin_context *context,
                                 const rowbin_row_wise_arrays *arrays, rowbin_bins **bins,
                                 rowbin_error *error);
    void (*bins_destroy)(rowbin_bins *bins);
    // No copy.
    rowbin_status (*bins_get_row_wise_data)(const rowbin_bins *bins, rowbin_row_wise_data *data,
                                            rowbin_error *error);
    // No copy: each array says whether it is in host memory or the context's.
    rowbin_status (*bins_get_state)(const rowbin_bins *bins, rowbin_state **state,
                                    rowbin_error *error);
    // [ingest]
    rowbin_status (*bins_from_state)(const rowbin_context *context,
                                     const rowbin_named_array *arrays, int64_t count, void *stream,
                                     rowbin_bins **bins, rowbin_error *error);
    // [ingest] Copies the listed rows, in order and with repeats. The layout and the widths stay,
    // except that `row_ptr` widens if it must.
    rowbin_status (*bins_take)(const rowbin_bins *bins, const rowbin_array *rows, void *stream,
                               rowbin_bins **taken, rowbin_error *error);
    // [compute]
    rowbin_status (*bins_lookup)(const rowbin_bins *bins, const rowbin_lookup_args *args,
                                 void *stream, rowbin_error *error);
    // [compute] Looks up every feature of every row, into int32 [rows, features].
    rowbin_status (*bins_to_dense)(const rowbin_bins *bins, const rowbin_array *out, void *stream,
                                   rowbin_error *error);
    // [compute]
    rowbin_status (*bins_histogram)(const rowbin_bins *bins, const rowbin_histogram_args *args,
                                    void *stream, rowbin_error *error);
    // [compute] The default bound, which shards reduce by max: each channel's largest magnitude
    // in `values`, or 0 if there are no rows, into float32 [channels]. Flags: ROWBIN_UNCHECKED.
    rowbin_status (*histogram_bound)(const rowbin_context *context, const rowbin_array *values,
                                     const rowbin_array *out, uint32_t flags, void *stream,
                                     rowbin_error *error);
    // A scratch size holds for one context and layout of the arguments, whose `data` is not read.
    rowbin_status (*bins_histogram_scratch_bytes)(const rowbin_bins *bins,
                                                  const rowbin_histogram_args *args,
                                                  uint64_t *bytes, rowbin_error *error);

    // [compute] Writes 1 at a logical row-major index of `out` and 0 elsewhere; -1 writes only
    // zeros. A non-NULL `index_array` holds the index, as its one element, in place of `index`.
    // Flags: ROWBIN_UNCHECKED.
    rowbin_status (*fill_is_max)(const rowbin_context *context, const rowbin_array *out,
                                 int64_t index, const rowbin_array *index_array, uint32_t flags,
                                 void *stream, rowbin_error *error);
    // [compute]
    rowbin_status (*is_max)(const rowbin_context *context, const rowbin_is_max_args *args,
                            void *stream, rowbin_error *error);
    rowbin_status (*is_max_scratch_bytes)(const rowbin_context *context,
                                          const rowbin_is_max_args *args, uint64_t *bytes,
                                          rowbin_error *error);

    // ---- Since 1.1 ----

    // [compute]
    rowbin_status (*bins_take_into)(const rowbin_bins *bins, const rowbin_take_args *args,
                                    void *stream, rowbin_error *error);
    rowbin_status (*bins_take_into_scratch_bytes)(const rowbin_bins *bins,
                                                  const rowbin_take_args *args, uint64_t *bytes,
                                                  rowbin_error *error);
    // [compute]
    rowbin_status (*bins_partition)(const rowbin_bins *bins, const rowbin_partition_args *args,
                                    void *stream, rowbin_error *error);
    rowbin_status (*bins_partition_scratch_bytes)(const rowbin_bins *bins,
                                                  const rowbin_partition_args *args,
                                                  uint64_t *bytes, rowbin_error *error);
    // [compute]
    rowbin_status (*bins_predict)(const rowbin_bins *bins, const rowbin_predict_args *args,
                                  void *stream, rowbin_error *error);
    rowbin_status (*bins_leaves)(const rowbin_bins *bins, const rowbin_predict_args *args,
                                 void *stream, rowbin_error *error);
    // Enough for either of those two.
    rowbin_status (*bins_predict_scratch_bytes)(const rowbin_bins *bins,
                                                const rowbin_predict_args *args, uint64_t *bytes,
                                                rowbin_error *error);

    // [compute]
    rowbin_status (*best_first)(const rowbin_context *context, const rowbin_best_first_args *args,
                                void *stream, rowbin_error *error);
    rowbin_status (*best_first_scratch_bytes)(const rowbin_context *context,
                                              const rowbin_best_first_args *args, uint64_t *bytes,
                                              rowbin_error *error);
    // [compute]
    rowbin_status (*ndcg)(const rowbin_context *context, const rowbin_ndcg_args *args, void *stream,
                          rowbin_error *error);
    rowbin_status (*ndcg_scratch_bytes)(const rowbin_context *context, const rowbin_ndcg_args *args,
                                        uint64_t *bytes, rowbin_error *error);
    // [compute]
    rowbin_status (*lambdarank)(const rowbin_context *context, const rowbin_lambdarank_args *args,
                                void *stream, rowbin_error *error);
    rowbin_status (*lambdarank_scratch_bytes)(const rowbin_context *context,
                                              const rowbin_lambdarank_args *args, uint64_t *bytes,
                                              rowbin_error *error);

    // [ingest] The grower does not keep the binner.
    rowbin_status (*grower_create)(const rowbin_context *context, const rowbin_binner *binner,
                                   const rowbin_grower_options *options, void *stream,
                                   rowbin_grower **grower, rowbin_error *error);
    void (*grower_destroy)(rowbin_grower *grower);
    rowbin_status (*grower_get_info)(const rowbin_grower *grower, rowbin_grower_info *info,
                                     rowbin_error *error);
    // [compute]
    rowbin_status (*grower_best_splits)(const rowbin_grower *grower,
                                        const rowbin_best_splits_args *args, void *stream,
                                        rowbin_error *error);
    rowbin_status (*grower_best_splits_scratch_bytes)(const rowbin_grower *grower,
                                                      const rowbin_best_splits_args *args,
                                                      uint64_t *bytes, rowbin_error *error);
    // [compute] The bins must be in the grower's memory, have its binner's feature offsets, and
    // omit no bin of -1.
    rowbin_status (*grower_grow)(const rowbin_grower *grower, const rowbin_bins *bins,
                                 const rowbin_grow_args *args, void *stream, rowbin_error *error);
    rowbin_status (*grower_grow_scratch_bytes)(const rowbin_grower *grower, const rowbin_bins *bins,
                                               const rowbin_grow_args *args, uint64_t *bytes,
                                               rowbin_error *error);

    // [ingest] binner_fit for columns, which also give the binner its column and category names:
    // of `options->names` only the classes may be given. Text and dictionary columns are
    // categorical. With the row count known it samples the rows that binner_sample_rows names,
    // and without it a seeded sample that does not depend on where batches end.
    rowbin_status (*binner_fit_columns)(const rowbin_context *context,
                                        const rowbin_columns *columns,
                                        const rowbin_fit_options *options, void *stream,
                                        rowbin_binner **binner, rowbin_error *error);
    // [ingest] Bins the columns that have the binner's names, and passes over the others. A binner
    // with no column names takes them all, in order.
    rowbin_status (*binner_transform_columns)(const rowbin_binner *binner,
                                              const rowbin_context *context,
                                              const rowbin_columns *columns,
                                              const rowbin_transform_options *options, void *stream,
                                              rowbin_bins **bins, rowbin_error *error);
    // The numbers that such a transform would bin, as a new, writable float64 [rows, features] in
    // host memory, stored column by column. A name gives its category, and what is missing or is
    // an unknown name gives NaN. A feature with no names keeps its numbers. `batches` needs
    // `total_rows`. It gives a GPU no work.
    rowbin_status (*binner_encode_columns)(const rowbin_binner *binner,
                                           const rowbin_context *context,
                                           const rowbin_columns *columns, rowbin_export **numbers,
                                           rowbin_error *error);
    // [ingest] The rows of one or more bins that have the same device, feature offsets and omitted
    // bins. The layout and the widths follow `options`, whatever the parts have. This and the next
    // work in the first part's context.
    rowbin_status (*bins_concatenate)(const rowbin_bins *const *parts, int64_t count,
                                      const rowbin_transform_options *options, void *stream,
                                      rowbin_bins **bins, rowbin_error *error);
    // [ingest] The rows of one or more parts on one device. Those that have rows must have the same
    // fields. No query spans two parts.
    rowbin_status (*metadata_concatenate)(const rowbin_metadata *const *parts, int64_t count,
                                          void *stream, rowbin_metadata **metadata,
                                          rowbin_error *error);
    // [ingest] Copies the listed rows, in order and with repeats. The listed rows of a query stay a
    // query, so they must be listed together.
    rowbin_status (*metadata_take)(const rowbin_metadata *metadata, const rowbin_array *rows,
                                   void *stream, rowbin_metadata **taken, rowbin_error *error);
} rowbin_api;

// A plugin's one symbol. Pass ROWBIN_ABI_VERSION. The table is constant and lives as long as the
// process; it is NULL if the plugin lacks that major version. A plugin of an older minor version
// answers too, with a smaller `size`.
const rowbin_api *rowbin_get_api(uint32_t version);
typedef const rowbin_api *rowbin_get_api_function(uint32_t version);

#ifdef __cplusplus
}
#endif

#endif
