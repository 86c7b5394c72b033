// Steps that read, stage and save files.
#pragma once

#include "tests/workload/workload.h"

// Writes the files into a new folder, and makes that the working directory.
const step *begin_file_steps(void);

// Fails if a step has left a file behind.
void end_file_steps(void);
