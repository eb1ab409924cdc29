#include "math/installation.h"

#include <dlfcn.h>
#include <link.h>

namespace math {
namespace {

namespace fs = std::filesystem;

fs::path findPrefix() {
  Dl_info info;
  link_map* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&findPrefix), &info, reinterpret_cast<void**>(&map),
          RTLD_DL_LINKMAP);
  const bool isProgram = map == nullptr || *map->l_name == '\0';
  std::error_code ignored;
  const fs::path folder =
      fs::canonical(isProgram ? "/proc/self/exe" : map->l_name, ignored).parent_path();
  if (folder.string().ends_with("/lib/paddle")) return folder.parent_path().parent_path();
  return fs::is_directory(folder / "lib/paddle", ignored) ? folder : folder.parent_path();
}

const fs::path& prefix() {
  static const fs::path found = findPrefix();
  return found;
}

// A library may have been loaded by a relative path, which holds only until the next chdir.
[[maybe_unused]] const fs::path& kPrefixAtLoading = prefix();

}  // namespace

fs::path resourceDirectory() { return prefix() / "lib/paddle"; }

std::string defaultPython() {
  if (prefix().filename() != "_native") return "python3";
  // ENVIRONMENT/lib/python3.N/site-packages/paddle/_native
  const fs::path version = prefix().parent_path().parent_path().parent_path();
  const std::string name = version.filename();
  if (!name.starts_with("python3")) return "python3";
  const fs::path environment = version.parent_path().parent_path();
  std::error_code ignored;
  const bool isVirtual = fs::exists(environment / "pyvenv.cfg", ignored);
  const fs::path own = environment / "bin" / (isVirtual ? "python3" : name);
  return fs::exists(own, ignored) ? own.string() : name;  // `pip install --user` has none
}

std::string findConfig(const std::string& config) {
  std::error_code ignored;
  // A folder of that name is no config, and may well be the --save_dir.
  const bool isFile = fs::exists(config, ignored) && !fs::is_directory(config, ignored);
  if (config.empty() || isFile || config.find('/') != std::string::npos) return config;
  const fs::path readyMade = prefix() / "share/paddle/configs" / (config + ".py");
  return fs::exists(readyMade, ignored) ? readyMade.string() : config;
}

}  // namespace math
