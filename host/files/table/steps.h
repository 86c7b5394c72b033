// Reads CSV and TSV, by taking a table through the steps of table.h.
#pragma once

#include "host/files/table/table.h"

// All steps but the last: text stays in the columns' cells. Free the table even if this fails.
rowbin_status rb_table_read_cells(rb_table *table, rowbin_error *error);

rowbin_status rb_read_table(rb_reader *reader, rowbin_error *error);
