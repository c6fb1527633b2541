import subprocess

from tests.manual.pages import ROOT


def test_the_readmes_first_command_runs_from_start_to_end():
    """Its second, `make test`, is what runs this."""
    assert "\nmake demo " in (ROOT / "README.md").read_text()
    # The environment that runs this test is not to be installed anew under it.
    ran = subprocess.run(["make", "--old-file=.venv/ready", "demo"], cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "\nHello, world!\n" in ran.stdout and "\nHello, harbour!\n" in ran.stdout
