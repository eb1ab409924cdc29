#pragma once

#include "math/kernels/kernel_id.h"

#define PADDLE_RETRIEVAL_KERNELS(X) X(findContenders, kRows) X(admitContenders, kElements)
