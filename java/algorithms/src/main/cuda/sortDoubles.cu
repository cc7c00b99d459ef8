#include "sorting.cuh"
