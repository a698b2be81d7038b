"""Taking Orion or cubit from where the user's package takes it."""

import pytest

from vectors import BadInput
from vectors.cairo.write.package import source_in


@pytest.mark.parametrize(
    ("line", "source"),
    [
        ('cubit = { git = "https://example.org/cubit.git" }', '{ git = "https://example.org/cubit.git" }'),
        ('cubit = "1.3.0"', '"1.3.0"'),
        ('cubit = { path = "../lib/cubit" }', '{ path = "../all/lib/cubit" }'),
        ("cubit.workspace = true", '{ path = "../all/shared" }'),
        ("", None),
    ],
)
def test_each_kind_of_source(tmp_path, line, source):
    (package := tmp_path / "all/pool").mkdir(parents=True)
    (package / "Scarb.toml").write_text(f"[dependencies]\r\n{line}\r\n", "utf-8-sig")
    (tmp_path / "all/Scarb.toml").write_text('[workspace.dependencies]\ncubit = { path = "shared" }\n')
    assert source_in(package, "cubit", tmp_path / "tests") == source


def test_a_damaged_manifest_is_named(tmp_path):
    (tmp_path / "Scarb.toml").write_text("[dependencies")
    with pytest.raises(BadInput, match=r"Scarb\.toml: Expected"):
        source_in(tmp_path, "cubit", tmp_path)
