"""GPU arrays of each runtime: ready now, or written late on a stream that no other waits for."""

import contextlib
import functools

import numpy as np

import rowbin

CYCLES = 300_000_000  # a stall of well over 0.1 s


class Streamed:
    def late(self, array):
        """Zeros until the stream gets there."""
        self.source, target = self.ready(array), self.ready(np.zeros_like(array))
        with self.current():
            self.stall()
            target[...] = self.source
        return target


class Torch(Streamed):
    def __init__(self):
        import torch

        self.torch, self.stream = torch, torch.cuda.Stream()

    def current(self):
        return self.torch.cuda.stream(self.stream)

    def ready(self, array):
        tensor = self.torch.tensor(array, device="cuda")
        self.torch.cuda.synchronize()
        return tensor

    def stall(self):
        self.torch.cuda._sleep(CYCLES)


class CuPy(Streamed):
    def __init__(self):
        import cupy

        self.cupy, self.stream = cupy, cupy.cuda.Stream(non_blocking=True)
        self.spin = cupy.RawKernel(
            f"""extern "C" __global__ void spin() {{
                for (long long start = clock64(); clock64() - start < {CYCLES};) {{}}
            }}""",
            "spin",
        )

    def current(self):
        return self.stream

    def ready(self, array):
        copy = self.cupy.asarray(array)
        self.cupy.cuda.runtime.deviceSynchronize()
        return copy

    def stall(self):
        self.spin((1,), (1,), ())


@functools.cache
def slow_copy():
    """Gives `source`, in `target`'s memory, after some large matrix products."""
    import jax

    def copy(target, source, matrix):
        for _ in range(16):
            matrix = jax.numpy.matmul(matrix, matrix, precision="highest")
        return jax.numpy.where(matrix.sum() == 0, source, target)

    return jax.jit(copy, donate_argnums=0)


class Streamless:
    def current(self):
        return contextlib.nullcontext()


class Jax:
    def current(self):
        """It has no current stream, but needs a setting to keep float64 sums."""
        import jax

        return jax.enable_x64(True)

    def ready(self, array):
        import jax

        return jax.device_put(array, jax.devices("cuda")[0]).block_until_ready()

    def late(self, array):
        import jax

        with self.current():  # or it would be compiled twice
            matrix = jax.numpy.zeros((6144, 6144), np.float32).block_until_ready()
            return slow_copy()(self.ready(np.zeros_like(array)), self.ready(array), matrix)


class Rowbin(Streamless):
    def ready(self, array):
        """Of float32, or of one int32."""
        if array.dtype == np.float32:
            return rowbin.Metadata(len(array), label=array, device="cuda").label
        bins = rowbin.Binner.from_edges([np.arange(99)]).transform([array], device="cuda")
        return bins.lookup(0)


class Host(Streamless):
    def ready(self, array):
        return array.tolist()


RUNTIMES = {"torch": Torch, "cupy": CuPy, "jax": Jax, "rowbin": Rowbin, "host": Host}
