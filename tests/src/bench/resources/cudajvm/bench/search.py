"""The example VectorSearch in CuPy. Takes its file, and prints the queries a second."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import cupy
import numpy

THREADS, BATCHES, BATCH, K = 4, 20, 64, 10
vectors = cupy.asarray(numpy.fromfile(sys.argv[1], numpy.float32).reshape(-1, 128))


def serve(seed):
    batch = numpy.random.default_rng(seed).random((BATCH, 128), numpy.float32) - 0.5
    with streams[seed]:
        for _ in range(BATCHES):
            scores = cupy.asarray(batch) @ vectors.T
            scores.argpartition(-K, axis=1)[:, -K:].get()


streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(THREADS)]
with ThreadPoolExecutor(THREADS) as pool:
    list(pool.map(serve, range(THREADS)))
    began = time.perf_counter()
    list(pool.map(serve, range(THREADS)))
    print(THREADS * BATCHES * BATCH / (time.perf_counter() - began))
