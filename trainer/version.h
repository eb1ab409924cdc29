#pragma once

namespace trainer {

inline constexpr const char* kProgramAndVersion = "paddle_trainer " PADDLE_VERSION;

}  // namespace trainer
