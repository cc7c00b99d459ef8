#include "include/outer.h"
extern "C" __global__ void k(int* out) { *out = VALUE; }
