"""A script from npm is used only if it is the pinned file."""

import dataclasses
import shutil

import pytest

from bookbuild.render import vendor


@pytest.mark.slow
def test_cached_copy_needs_no_npm_unless_it_is_damaged(site, offline_maths, tmp_path, monkeypatch):
    folder = shutil.copytree(site / "_static/mathjax", tmp_path / "mathjax")
    monkeypatch.setenv("PATH", str(tmp_path))
    script = vendor.fetch(vendor.MATHJAX, tmp_path)
    assert script.parent == folder
    script.write_text("damaged")
    with pytest.raises(vendor.Unavailable, match="npm is not installed"):
        vendor.fetch(vendor.MATHJAX, tmp_path)


@pytest.mark.slow
def test_download_with_another_checksum_is_refused(offline_maths, tmp_path):
    with pytest.raises(vendor.Unavailable, match="checksum"):
        vendor.fetch(dataclasses.replace(vendor.AXE, sha256="0" * 64), tmp_path)
    assert not list(tmp_path.rglob("*.js"))


def test_without_npm_the_pages_get_the_same_version_from_the_network(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    script = vendor.MINISEARCH
    address = vendor.add_to_site(script, tmp_path / "cache", tmp_path / "static")
    assert address.startswith("https://")
    assert address.endswith(f"/minisearch@{script.version}/{script.member}")
