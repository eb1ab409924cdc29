#pragma once

#include <filesystem>
#include <string>

// Where the parts of this installation are. All is found from the file that holds this code, be it
// a program, the library or the Python extension, so an installation can be moved:
//   bin/                    the programs; in a build tree they are at the top
//   lib/                    the library, and any bundled ones
//   lib/paddle/             the plug-ins, the Python extension and, under python/, its package
//   share/paddle/configs/   the ready-made configs
// A wheel has this tree in site-packages/paddle/_native.
namespace math {

// lib/paddle.
std::filesystem::path resourceDirectory();

// The Python of the environment that a wheel was installed in, and otherwise "python3".
std::string defaultPython();

// `config` itself, unless there is no such file and it names a ready-made config, as "deepfm" does.
std::string findConfig(const std::string& config);

}  // namespace math
