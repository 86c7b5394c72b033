// Letting go of the GIL for a call, and running Python's signal handlers during a long one.
#include "host/python/extension/binding.h"

#include <sys/syscall.h>
#include <unistd.h>

// XLA calls the same contexts, and has no way to pass on what a handler raises.
static _Thread_local int calls_from_python;

PyThreadState *begin_call(void) {
    calls_from_python++;
    return PyEval_SaveThread();
}

void end_call(PyThreadState *thread) {
    PyEval_RestoreThread(thread);
    calls_from_python--;
}

// Only there do handlers run. Any other thread that asks for the GIL while Python shuts down is
// ended on the spot, with workers still on its stack.
static bool on_main_thread(void) { return syscall(SYS_gettid) == getpid(); }

int32_t should_stop(void *unused) {
    if (calls_from_python == 0 || !on_main_thread()) {
        return false;
    }
    PyGILState_STATE gil = PyGILState_Ensure();
    bool raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    PyGILState_Release(gil);
    return raised;
}
