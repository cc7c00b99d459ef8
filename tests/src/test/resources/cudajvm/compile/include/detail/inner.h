#pragma once
#include "../outer.h"
#define VALUE 4711
