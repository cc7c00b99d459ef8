"""Comes before each of the other scripts."""

import statistics
import time

import cupy
import numpy


def print_median(call, rounds=20, unit=1e-6):
    """Waits for the device after each call. The first third of the rounds only warm up."""
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        call()
        cupy.cuda.Stream.null.synchronize()
        times.append(time.perf_counter() - began)
    print(statistics.median(times[rounds // 3 :]) / unit)
