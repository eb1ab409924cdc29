import os
import re
import subprocess
from pathlib import Path

DEMO = Path(__file__).resolve().parents[2] / "demo/seq2seq/run.sh"


def test_the_demo_learns_to_rewrite_unseen_dates(trainer, tmp_path):
    done = subprocess.run(
        [DEMO, f"--work_dir={tmp_path / 'my work'}", "--use_gpu=false", "--trainer_count=1"],
        env=os.environ | {"PADDLE_TRAINER": str(trainer)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert int(re.search(r"Exactly right: (\d+) of 1000", done.stdout)[1]) >= 950
