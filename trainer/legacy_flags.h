#pragma once

// Flags of PaddlePaddle v0.11 that do nothing here. Old scripts pass them, so they are known.
namespace trainer {

// Call before the command line is parsed.
void registerLegacyFlags();

// Throws an Error if a flag asks for something that this trainer cannot do.
void refuseUnavailableFlags();

bool differsFromDefault(const char* flag);

}  // namespace trainer
