"""The wheel and the native relay for a Mac."""

import os
import struct
import sysconfig
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.tags import mac_platforms

import hatch_build
from tests.helpers import ROOT, require

_MACH_O, _EXECUTABLE = 0xFEEDFACF, 2
_PROCESSORS = {"arm64": 0x0100000C, "x86_64": 0x01000007}


@pytest.mark.parametrize(
    ("pythons", "machine", "tag"),
    [
        ("macosx-15.5-arm64", "arm64", "macosx_15_0_arm64"),
        ("macosx-11.7-x86_64", "x86_64", "macosx_11_0_x86_64"),
        ("macosx-14-arm64", "arm64", "macosx_14_0_arm64"),
        ("macosx-10.15-x86_64", "x86_64", "macosx_10_15_x86_64"),
        ("macosx-10.9-universal2", "arm64", "macosx_11_0_arm64"),
        ("macosx-10.13-universal2", "x86_64", "macosx_10_13_x86_64"),
    ],
)
def test_the_tag_is_one_that_installers_accept(pythons, machine, tag, monkeypatch):
    monkeypatch.setattr(sysconfig, "get_platform", lambda: pythons)
    monkeypatch.setattr(hatch_build.platform, "machine", lambda: machine)
    assert hatch_build.platform_tag() == tag
    assert tag in mac_platforms((15, 5), machine)


@pytest.mark.parametrize(("machine", "target"), [("arm64", "aarch64-macos"), ("x86_64", "x86_64-macos")])
def test_a_wheel_for_a_mac_holds_a_relay_that_compiles_without_a_warning(machine, target, tmp_path, monkeypatch):
    tools = ROOT / "tests/tools/.mac"
    require(tools.exists(), "zig, which `make test` installs")
    monkeypatch.setenv("CC", f"'{tools}/bin/python' -m ziglang cc -target {target} -Wall -Wextra -Werror")
    monkeypatch.setenv("ZIG_GLOBAL_CACHE_DIR", os.fspath(tools / "cache"))
    monkeypatch.setenv("ZIG_LOCAL_CACHE_DIR", os.fspath(tmp_path))
    monkeypatch.setattr(sysconfig, "get_platform", lambda: f"macosx-15.5-{machine}")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    assert wheel.endswith(f"-py3-none-macosx_15_0_{machine}.whl")
    with zipfile.ZipFile(wheel) as archive:
        magic, processor, _, kind = struct.unpack_from("<4I", archive.read("interlinked_harness/hook/relay-native"))
    assert (magic, processor, kind) == (_MACH_O, _PROCESSORS[machine], _EXECUTABLE)
