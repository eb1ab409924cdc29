#!/usr/bin/env python3
"""Builds the latest commit in each way that it is shipped, installs it, and uses it.

Each way is a whole build, so this is not among the ordinary tests. The build folder is gone before
the result is tried. pip needs its index, and `deb` needs root: it installs the package with apt-get
and removes it afterwards.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from trial import BARE, libraries_of, link_and_score, run, train_and_predict, use_from_python

ROOT = Path(__file__).resolve().parents[2]
SYSTEM_LIBRARIES = ("libc.", "libm.", "libdl.", "librt.", "libpthread.", "libstdc++.", "libgcc_s.")


class Checks:
    def __init__(self, scratch, definitions):
        self.scratch, self.definitions = scratch, definitions
        self.source = scratch / "source"
        # With the same relative paths in every build, ccache compiles each file once.
        self.tools = os.environ | {"TMPDIR": str(scratch), "CXX": os.environ.get("CXX", "c++")}
        self.settings = [f"--config-settings=cmake.define.{each}" for each in definitions]
        self.settings.append("--config-settings=build-dir=build")

    def wheel(self):
        environment = self._new_environment("wheel")
        self._clone()
        wheels = ["--no-deps", f"--wheel-dir={self.scratch}"]
        self._pip(environment, "wheel", *wheels, *self.settings, self.source)
        shutil.rmtree(self.source)
        (wheel,) = self.scratch.glob("paddle_trainer-*.whl")
        self._pip(environment, "install", wheel)
        self._try_environment(environment)

        paddle, folder = environment / "bin/paddle", environment / "work"
        export = [paddle, "export", "--onnx", "--model=mf"]
        assert "pip install onnx" in run(*export, cwd=folder, status=1).stderr
        self._pip(environment, "install", f"{wheel}[onnx]")
        assert "prediction" in run(*export, cwd=folder).stdout

        (site,) = environment.glob("lib/python3*/site-packages")
        (site / "paddlepaddle-3.0.0.dist-info").mkdir()
        for words in ([environment / "bin/python", "-c", "import paddle"], export):
            assert "cannot share an environment" in run(*words, cwd=folder).stderr

        target = self.scratch / "target"
        self._pip(environment, "install", "--no-deps", f"--target={target}", wheel)
        train_and_predict(target / "bin/paddle", target / "work")
        self._pip(environment, "uninstall", "--yes", "paddle-trainer")
        assert not paddle.exists() and not (site / "paddle").exists()

    def git(self):
        environment = self._new_environment("git")
        self._pip(environment, "install", *self.settings, f"git+file://{ROOT}")
        self._try_environment(environment)

    def archive(self):
        archive = self._pack("TGZ", "*.tar.gz")
        run("tar", "-xf", archive, "-C", self.scratch)
        prefix = self.scratch / archive.name.removesuffix(".tar.gz")
        self._require_own_libraries(prefix)
        train_and_predict(prefix / "bin/paddle", self.scratch / "archive-work")
        link_and_score(prefix, self.scratch / "archive-work")

    def deb(self):
        if "ok installed" in run("sh", "-c", "dpkg-query -s paddle-trainer; true").stdout:
            sys.exit("paddle-trainer is installed, and this check would remove it")
        package = self._pack("DEB", "*.deb")
        required = run("dpkg-deb", "--field", package, "Depends").stdout
        assert "libopenblas" in required, required
        assert not any(name in required for name in ("mpi", "opencl", "clblast", "cuda")), required
        apt = ["apt-get", "--yes", "--no-install-recommends"]
        run(*apt, "install", package, env=os.environ)
        try:
            folder = self.scratch / "deb-work"
            train_and_predict("paddle", folder)
            use_from_python("/usr/bin/python3", "/usr/lib/paddle", folder)
            link_and_score(Path("/usr"), folder)
        finally:
            run(*apt, "purge", "paddle-trainer", env=os.environ)
        assert not os.path.exists("/usr/lib/paddle")

    def _clone(self):
        run("git", "clone", "--quiet", ROOT, self.source, env=self.tools)

    def _new_environment(self, name):
        run(sys.executable, "-m", "venv", self.scratch / name, env=self.tools)
        return self.scratch / name

    def _pip(self, environment, *words):
        run(environment / "bin/python", "-m", "pip", *words, env=self.tools)

    def _try_environment(self, environment):
        no_python = BARE | {"PATH": str(self.scratch / "nowhere")}
        train_and_predict(environment / "bin/paddle", environment / "work", no_python)
        use_from_python(environment / "bin/python", environment, environment / "work", no_python)
        run(environment / "bin/paddle_trainer", "--version")
        (tree,) = environment.glob("lib/python3*/site-packages/paddle/_native")
        self._require_own_libraries(tree)

    def _require_own_libraries(self, prefix):
        plugins = [*prefix.glob("lib/paddle/_engine.*"), *prefix.glob("lib/paddle/*opencl.so")]
        for binary in [prefix / "bin/paddle_trainer", *plugins]:
            for name, file in libraries_of(binary).items():
                assert name.startswith(SYSTEM_LIBRARIES) or file.startswith(str(prefix)), file

    def _pack(self, generator, pattern):
        """Both kinds come from one build."""
        packages, build = self.scratch / "packages", self.source / "build"
        if not packages.exists():
            self._clone()
            options = ["PADDLE_BUILD_TESTS=OFF", "Python_EXECUTABLE=/usr/bin/python3"]
            options = [f"-D{each}" for each in options + self.definitions]
            run("cmake", "-S", self.source, "-B", build, "-G", "Ninja", *options, env=self.tools)
            run("cmake", "--build", build, env=self.tools)
            generators = "TGZ;DEB" if shutil.which("dpkg-shlibdeps") else generator
            run("cpack", "-G", generators, "-B", packages, cwd=build, env=self.tools)
            shutil.rmtree(self.source)
        (package,) = packages.glob(pattern)
        return package


def main():
    ways = ["wheel", "git", "archive", "deb"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", metavar="WAY", help=f"of {ways}; by default all")
    parser.add_argument("-D", action="append", default=[], metavar="NAME=VALUE", help="for CMake")
    options = parser.parse_args()
    if not set(options.ways) <= set(ways):
        parser.error(f"the ways are {ways}")
    scratch = Path(tempfile.mkdtemp(prefix="paddle-packages-")).resolve()
    print(f"Working in {scratch}, which stays if a check fails", flush=True)
    checks = Checks(scratch, options.D)
    for way in options.ways or ways:
        start = time.monotonic()
        getattr(checks, way)()
        print(f"{way}: passed in {time.monotonic() - start:.0f} s", flush=True)
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
