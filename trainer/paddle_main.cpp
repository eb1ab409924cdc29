// `paddle COMMAND`: the original's front door, which hands over to paddle_trainer beside it, or to
// a Python module.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "math/installation.h"
#include "trainer/exit_status.h"

namespace {

using Words = std::vector<std::string>;

constexpr const char* kHelp = R"(Usage: paddle COMMAND [ARGUMENTS]
  train          train, test or time a model; `paddle train --help` lists the flags
  predict        --model=DIR --input=FILE: a prediction for each row
  recommend      --model=DIR [--users=A,B] [--top_k=N]: each user's best unseen items
  embeddings     --model=DIR [--feature=NAME]: the vector of each id
  export         --onnx --model=DIR [--output=FILE]: a model and its vocabularies as an ONNX graph
  merge_model    --model_dir=DIR --model_file=OUT [--config_file=CONFIG]: a model as one file
  dump_config    CONFIG [ARGS [--whole | --binary]]: the network that a config describes
  make_diagram   CONFIG OUT.dot [ARGS]: the same as a Graphviz graph
  plotcurve      [-i LOG] [-o FIGURE] [KEY...]: a log's figures, pass by pass
  upgrade        FILE...: convert Python 2 configs and providers
  check          test this machine's CPU and GPUs, and say how to mend what fails
  version        print the version
  usage          do nothing (old scripts end with it)
)";

// Returns only on failure.
int become(const Words& words) {
  std::vector<const char*> arguments;
  for (const std::string& word : words) arguments.push_back(word.c_str());
  arguments.push_back(nullptr);
  execvp(arguments[0], const_cast<char* const*>(arguments.data()));
  std::fprintf(stderr, "paddle: error: cannot run %s: %s\n", arguments[0], std::strerror(errno));
  return trainer::kMachineFault;
}

// `job` comes last, where no other flag can override it.
int becomeTrainer(Words flags, const std::string& job = "") {
  flags.insert(flags.begin(),
               std::filesystem::read_symlink("/proc/self/exe").replace_filename("paddle_trainer"));
  if (!job.empty()) flags.push_back("--job=" + job);
  return become(flags);
}

// `start` says what to run. `path` is what precedes our package in the import path.
int becomePython(const Words& start, std::string path, const Words& arguments) {
  constexpr std::string_view kInterpreterFlag = "--python_bin=";
  Words words = {math::defaultPython()};
  words.insert(words.end(), start.begin(), start.end());
  for (const std::string& argument : arguments) {
    if (argument.starts_with(kInterpreterFlag)) {
      words[0] = argument.substr(kInterpreterFlag.size());
    } else {
      words.push_back(argument);
    }
  }
  path += (math::resourceDirectory() / "python").string();
  if (const char* own = std::getenv("PYTHONPATH"); own != nullptr && *own != '\0') {
    path.append(":").append(own);
  }
  setenv("PYTHONPATH", path.c_str(), /*replace=*/1);
  setenv("PYTHONHASHSEED", "0", /*replace=*/0);
  return become(words);
}

// With the import path that the trainer gives configs.
int becomeTool(const std::string& module, const Words& arguments) {
  return becomePython({"-m", "paddle.utils." + module}, ".:", arguments);
}

// For a tool whose first argument is a config, which may be the name of a ready-made one.
int becomeConfigTool(const std::string& module, Words arguments) {
  const auto config = std::ranges::find_if(arguments, [](auto& word) { return word[0] != '-'; });
  if (config != arguments.end()) *config = math::findConfig(*config);
  return becomeTool(module, arguments);
}

// It imports nothing from the working directory, which may be the folder of a stranger's model.
int becomeExport(const Words& arguments) {
  constexpr const char* kScript =
      "import sys; sys.path = list(filter(None, sys.path)); "
      "import runpy; runpy.run_module('paddle.export', run_name='__main__')";
  return becomePython({"-c", kScript}, "", arguments);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string command = argc > 1 ? argv[1] : "help";
  if (command == "help" || command == "--help" || command == "-h") {
    std::fputs(kHelp, stdout);
    return trainer::kSuccess;
  }
  const Words arguments(argv + 2, argv + argc);
  if (command == "train") return becomeTrainer(arguments);
  for (const char* job : {"predict", "recommend", "embeddings", "merge_model", "check"}) {
    if (command == job) return becomeTrainer(arguments, job);
  }
  for (const char* tool : {"plotcurve", "upgrade"}) {
    if (command == tool) return becomeTool(command, arguments);
  }
  if (command == "export") return becomeExport(arguments);
  if (command == "dump_config") return becomeConfigTool(command, arguments);
  if (command == "make_diagram") return becomeConfigTool("make_model_diagram", arguments);
  if (command == "version" || command == "--version") return becomeTrainer({"--version"});
  if (command == "usage") return trainer::kSuccess;
  if (command == "pserver") {
    std::fputs(
        "paddle: error: there are no parameter servers; to train on N machines, run `mpirun -np N "
        "paddle train ...` without --local=false (see docs/clusters.md)\n",
        stderr);
    return trainer::kBadInput;
  }
  std::fprintf(stderr, "paddle: error: there is no command \"%s\"\n%s", argv[1], kHelp);
  return trainer::kBadInput;
}
