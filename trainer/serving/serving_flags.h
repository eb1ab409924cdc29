#pragma once

#include <string>
#include <vector>

#include "trainer/options.h"

namespace trainer {

struct ServingFlags {
  std::string model;
  std::string output;  // empty for standard output

  std::string input;
  std::vector<std::string> layers;

  int topK = 0;
  bool choosesUsers = false;
  std::vector<std::string> users;
  std::string usersFile;
  bool includeSeen = false;

  std::string feature;
  std::string parameter;
};

// Throws an Error if one of these flags was given to a job that has no use for it.
void refuseStrayServingFlags(Job job);

ServingFlags servingFlags(Job job);

}  // namespace trainer
