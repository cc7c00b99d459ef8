#pragma once
#include "detail/inner.h"
