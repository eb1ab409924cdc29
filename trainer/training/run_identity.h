#pragma once

#include <string_view>

#include "proto/TrainerConfig.pb.h"
#include "trainer/checkpoint/manifest.h"

// What makes a job the same as the one that saved a checkpoint.
namespace trainer {

// The files that training and validation read. Large ones are only sampled, so this is quick.
std::vector<Manifest::DataFile> fingerprintData(const paddle::TrainerConfig& config);

// Throws an Error that lists how the flags, the data and the config differ from those saved in
// `folder`. Only the part of the config that begins with `configPart` counts.
void requireSameRun(const Manifest& now, const Manifest& saved, const Path& folder,
                    std::string_view configPart = "");

}  // namespace trainer
