"""Uses an installation as a newcomer would: from a folder of its own, with nothing activated."""

import os
import subprocess

CPU = ["--use_gpu=false", "--trainer_count=1"]
BARE = {"PATH": "/usr/bin:/bin", "HOME": os.environ.get("HOME", "/")}


def run(*words, cwd=None, env=BARE, status=0):
    """Returns what it wrote to standard output and standard error."""
    done = subprocess.run(list(map(str, words)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == status, f"{words} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done


def train_and_predict(paddle, folder, env=BARE):
    """Leaves views.csv, and the model in mf/."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = [f"{user},{item},{1 + 4 * (item % 2)}\n" for user in range(30) for item in range(20)]
    (folder / "views.csv").write_text("user,item,stars\n" + "".join(rows))
    (folder / "new.csv").write_text("user,item\n3,4\n3,5\n")
    (folder / "mf").mkdir(exist_ok=True)  # a folder of the config's name must not hide it
    arguments = "--config_args=train=views.csv,user=user,item=item,label=stars"
    training = ["--config=mf", arguments, "--save_dir=mf", "--num_passes=5"]
    run(paddle, "train", *training, *CPU, cwd=folder, env=env)
    done = run(paddle, "predict", "--model=mf", "--input=new.csv", *CPU, cwd=folder, env=env)
    low, high = map(float, done.stdout.split()[1:])
    assert low < 2 and high > 4, done.stdout


def libraries_of(binary):
    """Each one's file, by name."""
    lines = [line.split() for line in run("ldd", binary).stdout.splitlines() if "=>" in line]
    return {words[0]: os.path.realpath(words[2]) for words in lines}


def use_from_python(python, home, folder, env=BARE):
    """After train_and_predict. The extension must be the one under `home`."""
    script = """if True:
        import paddle, paddle.v2, paddle._engine, py_paddle.swig_paddle
        low, high = paddle.Model("mf").predict({"user": [3, 3], "item": [4, 5]})
        assert low < 2 and high > 4
        print(paddle._engine.__file__)
    """
    extension = run(python, "-c", script, cwd=folder, env=env).stdout.strip()
    assert os.path.realpath(extension).startswith(os.path.realpath(home)), extension


def link_and_score(prefix, folder):
    """After train_and_predict. Builds the installed C++ example."""
    example, build = prefix / "share/paddle/example", folder / "example"
    run("cmake", "-S", example, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", env=os.environ)
    run("cmake", "--build", build, env=os.environ)
    scores = run(build / "score", "mf", cwd=folder).stdout.split()
    assert len(scores) == 3 and all(0 < float(score) < 6 for score in scores), scores
