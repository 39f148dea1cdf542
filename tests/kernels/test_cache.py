import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType

import ramanlive

CALL_ACROSS_FILES = """
import numpy as np
from ramanlive.kernels.scores import affine
print(affine(np.ones((1, 3)), np.ones((1, 3)), np.zeros(1))[0, 0], len(affine.stats.cache_hits))
"""


def test_an_edit_to_a_kernel_reaches_its_cached_callers_in_other_files(tmp_path):
    copy = shutil.copytree(Path(ramanlive.__file__).parent, tmp_path / "ramanlive")
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def call():
        command = [sys.executable, "-c", CALL_ACROSS_FILES]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert call() == ["3.0", "0"]
    assert call() == ["3.0", "1"]
    with (copy / "kernels" / "rowwise.py").open("a", encoding="utf-8") as source:
        source.write("\n\n@kernel\ndef dot(a, b):\n    return 7.0\n")
    assert call() == ["7.0", "0"]


def names_in(code):
    return set(code.co_names).union(*(names_in(each) for each in code.co_consts if type(each) is CodeType))


def test_kernels_use_only_source_that_the_cache_follows():
    found = pkgutil.walk_packages(ramanlive.__path__, "ramanlive.")
    sources = {each.name: Path(find_spec(each.name).origin).read_text(encoding="utf-8") for each in found}
    followed = "\n".join(text for name, text in sources.items() if name.startswith("ramanlive.kernels"))
    checked = 0
    for name in (name for name, text in sources.items() if "@kernel" in text):
        members, source = vars(importlib.import_module(name)), f"{followed}\n{sources[name]}"
        defined = {
            word.strip(",:").partition("(")[0]
            for line in source.splitlines()
            if line.startswith("def ") or (" = " in line and not line.startswith((" ", "#")))
            for word in line.partition(" = ")[0].split()
        }
        for kernel in map(
            members.get, re.findall(r"^@(?:sub)?kernel\ndef (\w+)", sources[name], re.MULTILINE)
        ):
            checked += 1
            for used in names_in(getattr(kernel, "py_func", kernel).__code__) & members.keys():
                if isinstance(members[used], ModuleType):
                    assert not re.match(r"ramanlive(?!\.kernels)", members[used].__name__), kernel
                elif type(members[used]) not in (int, float):
                    assert used in defined, f"{name}.{kernel.__name__} uses {used} from another file"
    assert checked > 30
