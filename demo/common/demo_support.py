"""What the demos share: their options, checksummed downloads, and running the trainer."""

from __future__ import annotations

import argparse
import hashlib
import http.client
import io
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path

MOST_DOWNLOAD_BYTES = 100 << 20


class DataError(Exception):
    """A mistake that the user can mend. It is shown without a traceback."""


def download(url: str, sha256: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            content: bytes = response.read(MOST_DOWNLOAD_BYTES)
    except (OSError, http.client.HTTPException) as error:
        raise DataError(
            f"cannot download {url}: {error}. Get a copy yourself and name its folder"
        ) from None
    found = hashlib.sha256(content).hexdigest()
    if found != sha256:
        raise DataError(f"{url} arrived with the SHA-256 {found}, not {sha256}; nothing was kept")
    return content


def fetch_files(site: str, checksums: Mapping[str, str], folder: Path) -> Path:
    """Downloads the named files once. The folder appears only when all are verified and whole."""
    if folder.is_dir():
        return folder
    with tempfile.TemporaryDirectory(dir=folder.parent) as aside:
        unfinished = Path(aside, folder.name)
        unfinished.mkdir()
        for name, sha256 in checksums.items():
            print(f"Downloading {site}/{name}", flush=True)
            (unfinished / name).write_bytes(download(f"{site}/{name}", sha256))
        unfinished.rename(folder)
    return folder


def option_parser(description: str | None, data: str, here: Path) -> argparse.ArgumentParser:
    """With the options that every demo has. `data` says what DIR holds."""
    parser = argparse.ArgumentParser(
        prog="run.sh",
        usage="%(prog)s [DIR] [options] [trainer flags]",
        description=description,
        epilog=f"{data} Other flags, such as --use_gpu=false, go to paddle_trainer.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--validate", action="store_true", help="test on a part of the training data instead")
    # Hidden, so that packaging never picks up downloaded data.
    add("--work_dir", type=Path, default=here / ".work", help="for output (default: %(default)s)")
    add("--config_args", default="", help="settings of the config, as name=value,name=value")
    return parser


def parse_options(
    parser: argparse.ArgumentParser, words: list[str]
) -> tuple[argparse.Namespace, list[str]]:
    """The demo's own options, with DIR as `folder`, and the flags that are left for the trainer."""
    options, flags = parser.parse_known_args(words)
    # Only a leading word is DIR: a later one may be the value of a trainer's flag.
    options.folder = Path(flags.pop(0)) if flags and not flags[0].startswith("-") else None
    if options.folder and options.work_dir.resolve().is_relative_to(options.folder.resolve()):
        parser.error(f"the work folder is inside {options.folder}; name another with --work_dir")
    try:
        options.work_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:  # as in an installation, which only root may write to
        parser.error(f"cannot make the work folder: {error}; name another with --work_dir")
    return options, flags


def config_arguments(given: str, **own: object) -> str:
    """The user's and the demo's. The config reads a path with urllib.parse.unquote."""
    quoted = {key: str(value).replace("%", "%25").replace(",", "%2C") for key, value in own.items()}
    return ",".join(filter(None, [given, *(f"{key}={value}" for key, value in quoted.items())]))


def run_trainer(config: Path, flags: list[str], config_args: str) -> str:
    """Shows the command and its log, and returns the log. Exits as the trainer did if it fails."""
    trainer = os.environ.get("PADDLE_TRAINER", "paddle_trainer")
    command = [trainer, f"--config={config}", f"--config_args={config_args}", *flags]
    folders = [str(config.parent), str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
    path = os.pathsep.join(filter(None, folders))
    print(f"+ PYTHONPATH={shlex.quote(path)} {shlex.join(command)}", flush=True)
    log = []
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, env={**os.environ, "PYTHONPATH": path}
    ) as process:
        # The trainer decides how to stop, and we stay for the rest of its log. Ctrl-C reaches it
        # by itself.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        on_terminate = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        for line in process.stderr or ():
            sys.stderr.buffer.write(line)
            sys.stderr.flush()
            log.append(os.fsdecode(line))
    signal.signal(signal.SIGINT, on_interrupt)
    signal.signal(signal.SIGTERM, on_terminate)
    if process.returncode:
        sys.exit(process.returncode if process.returncode > 0 else 128 - process.returncode)
    return "".join(log)


def last_in_log(pattern: str, log: str, what: str) -> str:
    found: list[str] = re.findall(pattern, log)
    if not found:
        raise DataError(f"the trainer's log shows no {what}; check the flags passed to it")
    return found[-1]


def run_demo(main: Callable[[list[str]], None]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # data has accents, which a terminal may lack
    try:
        main(sys.argv[1:])
    except (DataError, OSError) as error:
        sys.exit(f"run.sh: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
