// `paddle COMMAND`: the original's front door, which hands over to paddle_trainer beside it.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/exit_status.h"

namespace {

constexpr const char* kHelp = R"(Usage: paddle COMMAND [FLAGS]
  train     train or test a model; `paddle train --help` lists the flags
  check     test this machine's CPU and GPUs, and say how to mend what fails
  version   print the version
  usage     do nothing (old scripts end with it)
)";

// Returns only on failure. `job` comes last, where no other flag can override it.
int becomeTrainer(std::span<char*> flags, const char* job = nullptr) {
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("paddle_trainer");
  std::vector<const char*> arguments{program.c_str()};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  if (job) arguments.push_back(job);
  arguments.push_back(nullptr);
  execv(program.c_str(), const_cast<char* const*>(arguments.data()));
  std::fprintf(stderr, "paddle: error: cannot run %s: %s\n", program.c_str(), std::strerror(errno));
  return trainer::kMachineFault;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view command = argc > 1 ? argv[1] : "help";
  if (command == "help" || command == "--help" || command == "-h") {
    std::fputs(kHelp, stdout);
    return trainer::kSuccess;
  }
  const std::span<char*> flags(argv + 2, argv + argc);
  if (command == "train") return becomeTrainer(flags);
  for (const std::string job : {"predict", "recommend", "embeddings", "check"}) {
    if (command == job) return becomeTrainer(flags, ("--job=" + job).c_str());
  }
  if (command == "version" || command == "--version") return becomeTrainer({}, "--version");
  if (command == "usage") return trainer::kSuccess;
  std::fprintf(stderr, "paddle: error: there is no command \"%s\"\n%s", argv[1], kHelp);
  return trainer::kBadInput;
}
