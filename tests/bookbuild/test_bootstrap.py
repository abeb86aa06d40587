"""Making .venv, from a requirements file that needs no network."""

import subprocess
import sys

import pytest

from bookbuild import bootstrap


def make(folder):
    (folder / "requirements.txt").write_text("--no-index\npip\n")
    code = f"import runpy; runpy.run_path({bootstrap.__file__!r}, run_name='__main__')"
    run = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True)
    assert run.returncode == 0, run.stderr
    assert (folder / ".venv" / ".installed").exists()
    return run.stdout.decode()


@pytest.mark.slow
def test_an_interrupted_venv_is_made_again(tmp_path, monkeypatch):
    def interrupted(*command):
        if "venv" not in command:
            return True
        subprocess.run([*command, "--without-pip"], check=True)
        (packages,) = tmp_path.glob(".venv/lib/*/site-packages")
        (packages / "pip-99.dist-info").mkdir()  # so ensurepip believes that pip is there
        (packages / "pip-99.dist-info" / "METADATA").write_text("Name: pip\nVersion: 99\n")
        raise KeyboardInterrupt

    (tmp_path / "requirements.txt").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bootstrap, "_succeeds", interrupted)
    with pytest.raises(KeyboardInterrupt):
        bootstrap.main()
    make(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {".venv", "requirements.txt"}


@pytest.mark.slow
def test_the_readers_own_venv_is_kept_and_installed_into_once(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    (packages,) = tmp_path.glob(".venv/lib/*/site-packages")
    (packages / "mine.py").touch()
    assert "Installing" in make(tmp_path)
    assert (packages / "mine.py").exists()
    assert make(tmp_path) == ""


@pytest.mark.parametrize(("system", "word"), [("win32", "WSL"), ("darwin", "Intel Mac")])
def test_an_unsupported_machine_is_told_at_once(monkeypatch, tmp_path, system, word):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bootstrap.platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(sys, "platform", system)
    with pytest.raises(SystemExit, match=word):
        bootstrap.main()
    assert not bootstrap.unsupported("darwin", "arm64")
