// Reads LibSVM, SVMlight and LETOR.
#pragma once

#include "host/files/reader.h"

rowbin_status rb_read_libsvm(rb_reader *reader, rowbin_error *error);
