// Compiles only if host/xla/ffi.h agrees with the header that the installed jaxlib ships.
#include "host/xla/ffi.h"
#include "xla/ffi/api/c_api.h"

#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours)
#define FIELD(ours, our_field, theirs, their_field)                                                \
    _Static_assert(offsetof(ours, our_field) == offsetof(XLA_FFI_##theirs, their_field) &&         \
                       sizeof((ours *)0)->our_field == sizeof((XLA_FFI_##theirs *)0)->their_field, \
                   #ours "." #our_field)

SAME(FFI_MAJOR, XLA_FFI_API_MAJOR);
_Static_assert(FFI_MINOR <= XLA_FFI_API_MINOR, "FFI_MINOR");

SAME(FFI_EXTENSION_METADATA, XLA_FFI_Extension_Metadata);
SAME(FFI_ATTRIBUTE_ARRAY, XLA_FFI_AttrType_ARRAY);
SAME(FFI_ATTRIBUTE_SCALAR, XLA_FFI_AttrType_SCALAR);
SAME(FFI_ATTRIBUTE_STRING, XLA_FFI_AttrType_STRING);

#define CODE(name) SAME(FFI_##name, XLA_FFI_Error_Code_##name)
CODE(INVALID_ARGUMENT);
CODE(RESOURCE_EXHAUSTED);
CODE(FAILED_PRECONDITION);
CODE(UNIMPLEMENTED);
CODE(INTERNAL);

#define DTYPE(name) SAME(FFI_##name, XLA_FFI_DataType_##name)
DTYPE(PRED);
DTYPE(S8);
DTYPE(S16);
DTYPE(S32);
DTYPE(S64);
DTYPE(U8);
DTYPE(U16);
DTYPE(U32);
DTYPE(U64);
DTYPE(F16);
DTYPE(F32);
DTYPE(F64);
DTYPE(BF16);

// XLA reads the size of these from their first field, so they must be whole.
SAME(sizeof(ffi_version), sizeof(XLA_FFI_Api_Version));
SAME(sizeof(ffi_error_args), sizeof(XLA_FFI_Error_Create_Args));
SAME(sizeof(ffi_stream_args), sizeof(XLA_FFI_Stream_Get_Args));

FIELD(ffi_version, major, Api_Version, major_version);
FIELD(ffi_version, minor, Api_Version, minor_version);
FIELD(ffi_metadata, version, Metadata, api_version);
FIELD(ffi_metadata, traits, Metadata, traits);
FIELD(ffi_metadata_extension, base.type, Metadata_Extension, extension_base.type);
FIELD(ffi_metadata_extension, metadata, Metadata_Extension, metadata);
FIELD(ffi_error_args, message, Error_Create_Args, message);
FIELD(ffi_error_args, code, Error_Create_Args, errc);
FIELD(ffi_stream_args, execution, Stream_Get_Args, ctx);
FIELD(ffi_stream_args, stream, Stream_Get_Args, stream);
FIELD(ffi_api, create_error, Api, XLA_FFI_Error_Create);
FIELD(ffi_api, get_stream, Api, XLA_FFI_Stream_Get);
FIELD(ffi_buffer, dtype, Buffer, dtype);
FIELD(ffi_buffer, data, Buffer, data);
FIELD(ffi_buffer, rank, Buffer, rank);
FIELD(ffi_buffer, shape, Buffer, dims);
FIELD(ffi_string, text, ByteSpan, ptr);
FIELD(ffi_string, length, ByteSpan, len);
FIELD(ffi_scalar, dtype, Scalar, dtype);
FIELD(ffi_scalar, value, Scalar, value);
FIELD(ffi_array, dtype, Array, dtype);
FIELD(ffi_array, length, Array, size);
FIELD(ffi_array, values, Array, data);
FIELD(ffi_frame, extensions, CallFrame, extension_start);
FIELD(ffi_frame, api, CallFrame, api);
FIELD(ffi_frame, execution, CallFrame, ctx);
FIELD(ffi_frame, operands.count, CallFrame, args.size);
FIELD(ffi_frame, operands.items, CallFrame, args.args);
FIELD(ffi_frame, results.count, CallFrame, rets.size);
FIELD(ffi_frame, results.items, CallFrame, rets.rets);
FIELD(ffi_frame, attributes.count, CallFrame, attrs.size);
FIELD(ffi_frame, attributes.types, CallFrame, attrs.types);
FIELD(ffi_frame, attributes.names, CallFrame, attrs.names);
FIELD(ffi_frame, attributes.items, CallFrame, attrs.attrs);
