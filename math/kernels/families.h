#pragma once

#include "math/kernels/core/table.h"
#include "math/kernels/evaluators/table.h"
#include "math/kernels/image/table.h"
#include "math/kernels/recommender/table.h"
#include "math/kernels/recurrent/table.h"
#include "math/kernels/retrieval/table.h"
#include "math/kernels/sequence/table.h"
#include "math/kernels/table.h"
#include "math/kernels/totals/table.h"

// Every family may use the base family's formulas, and no other's. Each is compiled on its own.
// clang-format off
#define PADDLE_KERNEL_FAMILIES(F) \
  F(base, PADDLE_BASE_KERNELS) \
  F(core, PADDLE_CORE_KERNELS) \
  F(evaluators, PADDLE_EVALUATORS_KERNELS) \
  F(image, PADDLE_IMAGE_KERNELS) \
  F(recommender, PADDLE_RECOMMENDER_KERNELS) \
  F(recurrent, PADDLE_RECURRENT_KERNELS) \
  F(retrieval, PADDLE_RETRIEVAL_KERNELS) \
  F(sequence, PADDLE_SEQUENCE_KERNELS) \
  F(totals, PADDLE_TOTALS_KERNELS)

#define PADDLE_KERNELS(X) \
  PADDLE_BASE_KERNELS(X) \
  PADDLE_CORE_KERNELS(X) \
  PADDLE_EVALUATORS_KERNELS(X) \
  PADDLE_IMAGE_KERNELS(X) \
  PADDLE_RECOMMENDER_KERNELS(X) \
  PADDLE_RECURRENT_KERNELS(X) \
  PADDLE_RETRIEVAL_KERNELS(X) \
  PADDLE_SEQUENCE_KERNELS(X) \
  PADDLE_TOTALS_KERNELS(X)
// clang-format on
