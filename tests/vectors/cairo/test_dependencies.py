"""Tests that build as the user's package does."""

import os
import tomllib

import pytest

from tests.vectors.cairo.test_comparison import forge_log_of, log_of
from vectors import BadInput, Case
from vectors.cairo import compare, write_package

CUBIT = Case("fp.neg", "cubit_f64", {"a": "1"})
GIT = "https://example.org/cubit.git"


def own(signature="(a: u64) -> u64", dtype="u64", args=None, **answer):
    fields = {"op": "own.f", "dtype": dtype, "signature": signature, "args": args or {"a": "1"}}
    return Case.from_json(fields | (answer or {"ok": "1"}))


def lock(source):
    return f'version = 1\n[[package]]\nname = "cubit"\nversion = "1.3.0"\nsource = "{source}"\n'


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes the package `all/pool` and the tests of a case, and gives the tests' manifest."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def run(case=None, manifest="", files=None, folder="all/pool"):
        for name, text in ({"pool/Scarb.toml": f'[package]\nname = "pool"\n{manifest}\n'} | (files or {})).items():
            (path := tmp_path / "all" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace("\n", "\r\n"), "utf-8-sig")
        run.written = write_package([case or own()], tmp_path / "t", function="pool::f", dependency=tmp_path / folder)
        run.source = (tmp_path / f"t/src/{run.written.modules[0]}.cairo").read_text()
        return tomllib.loads((tmp_path / "t/Scarb.toml").read_text())

    return run


@pytest.mark.parametrize(
    ("line", "source"),
    [
        (f'cubit = {{ git = "{GIT}" }}', {"git": GIT}),
        ('cubit = "1.3.0"', "1.3.0"),
        ('cubit = { path = "../lib/cubit" }', {"path": "../all/lib/cubit"}),
        ("cubit.workspace = true", {"path": "../all/shared"}),
        ('maths = { path = "../maths" }', "1.2.0"),
        ('orion = "0.2.5"', {"git": GIT, "rev": "6275608"}),
    ],
)
def test_each_kind_of_source(write, line, source):
    files = {
        "Scarb.toml": '[workspace.dependencies]\ncubit = { path = "shared" }\n',
        "maths/Scarb.toml": '[dependencies]\ncubit = "1.2.0"\n',
        "pool/Scarb.lock": lock(f"git+{GIT}?rev=6275608#6275608abc"),
    }
    assert write(CUBIT, f"[dependencies]\n{line}", files)["dependencies"]["cubit"] == source


@pytest.mark.parametrize("folder", ["all", "all/pool"])
def test_a_workspace_gives_its_lock_toolchain_and_patches(write, tmp_path, folder):
    files = {
        "Scarb.toml": '[workspace]\nmembers = ["p*"]\npackage.edition = "2024_07"\n'
        f'[patch."{GIT}"]\ncubit = {{ path = "fork" }}\n',
        "Scarb.lock": lock("the workspace's"),
        "pool/Scarb.lock": lock("stale"),
        ".tool-versions": "nodejs 20\nscarb 2.11.4 # new\nstarknet-foundry 0.46.0",
        "pool/mise.toml": '[tools]\nscarb = "2.20.1"\n',
    }
    assert write(manifest="edition.workspace = true", files=files, folder=folder) == {
        "package": {"name": "fpvec_tests", "version": "0.1.0", "edition": "2024_07"},
        "dependencies": {"pool": {"path": "../all/pool"}},
        "dev-dependencies": {"cairo_test": "2"},
        "patch": {GIT: {"cubit": {"path": "../all/fork"}}},
    }
    assert (tmp_path / "t/Scarb.lock").read_text().endswith(lock("the workspace's"))
    assert (tmp_path / "t/.tool-versions").read_text().splitlines()[1:] == ["scarb 2.20.1", "starknet-foundry 0.46.0"]


def test_the_lock_is_replaced_after_scarb_has_rewritten_it(write, tmp_path):
    write(files={"pool/Scarb.lock": lock("first")})
    (tmp_path / "t/Scarb.lock").write_text("version = 1\n")
    write(files={"pool/Scarb.lock": lock("second")})
    assert "second" in (tmp_path / "t/Scarb.lock").read_text()


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for Scarb is a shell script")
@pytest.mark.parametrize(("version", "plugins"), [("2.6.4", None), ("2.20.1", {"cairo_test": "2"})])
def test_without_a_pin_the_installed_scarb_decides(write, tmp_path, version, plugins):
    (scarb := tmp_path / "bin/scarb").parent.mkdir()
    scarb.write_text(f"#!/bin/sh\necho 'scarb {version} (c4c7c0bac 2024-03-19)'\n")
    scarb.chmod(0o755)
    assert write().get("dev-dependencies") == plugins
    assert not (tmp_path / "t/.tool-versions").exists()


def test_snforge_gets_its_plugin_and_no_gas_attribute(write):
    tables = '[dev-dependencies]\nsnforge_std = "0.63.0"\n[tool.scarb]\nallow-prebuilt-plugins = ["snforge_std"]\n'
    manifest = write(own(panic="Out of gas"), f'{tables}[[tool.snforge.fork]]\nurl = "private"')
    assert {key: manifest[key] for key in ("dev-dependencies", "tool")} == tomllib.loads(tables)
    assert manifest["scripts"] == {"test": "snforge test"} and "available_gas" not in write.source


@pytest.mark.parametrize(("commit", "warns"), [("6275608abc", True), ("8eacc2b1d9", False)])
def test_another_cubit_brings_a_warning(write, commit, warns):
    write(CUBIT, files={"pool/Scarb.lock": lock(f"git+{GIT}#{commit}")})
    assert (f"Warning: the package locks cubit {commit[:7]}" in str(write.written)) is warns


@pytest.mark.parametrize(
    ("cairo", "panic", "expected"),
    [
        ('assert!(c, "short");', "short", '(expected: "short")'),
        ('panic!("over {} by {x}");', "over 5 by 2", '(expected: "over 5 by 2")'),
        ("assert(c, 'short'); // not \"short\"", "short", "(expected: ('short',))"),
        ('format!("{}_{}", a, b)', "u64_sub Overflow", "(expected: ('u64_sub Overflow',))"),
        ("assert(c, 'short'); panic!(\"short\")", "short", ""),
        ("assert!(c);", "assertion failed: `c`.", '(expected: "assertion failed: `c`.")'),
    ],
)
def test_a_panic_is_expected_in_the_form_that_the_source_has(write, cairo, panic, expected):
    write(own(panic=panic), files={"pool/src/deep/maths.cairo": cairo})
    assert f"#[should_panic{expected}]\n" in write.source


@pytest.mark.parametrize(("scarb", "expected"), [("2.6.4", ""), ("2.20.1", "(expected: ('i8_neg Underflow',))")])
def test_a_reworded_panic_is_exact_where_the_compiler_is_known_to_have_it(write, scarb, expected):
    write(own("(a: i8) -> i8", "i8", panic="i8_neg Underflow"), files={".tool-versions": f"scarb {scarb}"})
    assert f"#[should_panic{expected}]\n" in write.source


def test_cairo_infers_the_type_of_whatever_may_be_a_snapshot(write):
    case = own("(xs: Array[u8, 2], k: u256) -> u64", args={"xs": ["1", "2"], "k": "3"})
    assert write(case)["dependencies"] == {"pool": {"path": "../all/pool"}}
    assert "pool::f(from_felts(xs), k)" in write.source and "array![2, 1, 2]" in write.source
    write(case, files={"pool/src/lib.cairo": "pub fn f(xs: Array<u8>,\n k: @u256) -> u64 {}"})
    assert "pool::f(from_felts(xs), from_felts(k))" in write.source and "array![3, 0]" in write.source


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("pool/Scarb.toml", "[dependencies", r"Scarb\.toml: Expected"),
        ("pool/Scarb.toml", "dependencies = 5", "expected a table"),
        ("pool/Scarb.toml", "workspace.members = 5", "not a list"),
        ("pool/Scarb.toml", 'package.name = "pond"', "the function is in pool, but this folder holds pond"),
        ("pool/Scarb.lock", "<<<<<<< HEAD", r"Scarb\.lock: Invalid"),
    ],
)
def test_a_damaged_file_is_named(write, name, text, message):
    with pytest.raises(BadInput, match=message):
        write(CUBIT, files={name: text})


@pytest.mark.parametrize("log", [log_of, forge_log_of])
def test_compare_accepts_a_panic_whose_test_failed_on_its_form_or_wording(log):
    short, least = own(panic="short"), Case("fp.from_i8", "cubit_f64", {"a": "-128"})
    short.is_as_generated = True
    assert compare([short, least], log({short: 'Panicked with "short"', least: 'Panicked with "i8_neg Underflow"'})).ok
    assert compare([short], log({short: 'Panicked with "shorter"'})).failed == 1
    assert compare([short], log({own(panic="outdated"): 'Panicked with "short"'})).failed == 1
