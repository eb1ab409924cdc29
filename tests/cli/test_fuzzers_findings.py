"""Inputs that the fuzzers in tests/fuzz found to crash a reader. Each is now refused."""

import subprocess

ROWS = "user,item\n" + "".join(f"u{row % 5},i{row % 7}\n" for row in range(40))


def test_a_stored_layer_names_a_parameter_that_the_model_lacks(project, build):
    (project / "rows.csv").write_text(ROWS)
    project.run("--config=mf", "--config_args=train=rows.csv,user=user,item=item")
    manifest = project / "output/best/manifest.json"
    manifest.write_text(manifest.read_text().replace('parameter_name: \\"', 'parameter_name: \\"x'))
    command = [build / "paddle", "recommend", "--model=output", "--use_gpu=false"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 1
    assert 'the model has no parameter "x' in done.stderr
