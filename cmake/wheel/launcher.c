// A wheel's `paddle` and `paddle_trainer`: each becomes its namesake in site-packages. The usual
// entry points would first start Python.
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { kMachineFault = 2 };

// From the folder above bin/, for each of pip's schemes. The last is that of --target.
static const char* const kPackageFolders[] = {
    "lib/" PYTHON "/site-packages", "lib64/" PYTHON "/site-packages",
    "lib/" PYTHON "/dist-packages", "lib/" PYTHON "t/site-packages",
    "lib/python3/dist-packages",    "."};

int main(int argc, char** argv) {
  (void)argc;
  static char folder[PATH_MAX], program[2 * PATH_MAX];
  if (readlink("/proc/self/exe", folder, sizeof folder - 1) < 0) {
    perror("paddle: error: cannot read /proc/self/exe");
    return kMachineFault;
  }
  char* name = strrchr(folder, '/');
  *name++ = '\0';
  for (size_t i = 0; i < sizeof kPackageFolders / sizeof *kPackageFolders; ++i) {
    snprintf(program, sizeof program, "%s/../%s/paddle/_native/bin/%s", folder, kPackageFolders[i],
             name);
    execv(program, argv);
    if (errno != ENOENT && errno != ENOTDIR) {
      fprintf(stderr, "%s: error: cannot run %s: %s\n", name, program, strerror(errno));
      return kMachineFault;
    }
  }
  fprintf(stderr, "%s: error: paddle-trainer is not installed beside %s; install it again\n", name,
          folder);
  return kMachineFault;
}
