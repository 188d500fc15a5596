"""Puts Python replacements under CuPy's compiled modules.

A Cython module calls another through the function pointers in that one's `__pyx_capi__`, which it
reads when it is imported. So each pointer is changed, before CuPy loads, to a C++ function that
forwards its arguments to Python. Unlike a ctypes callback, that lets exceptions through.
"""

import ctypes
import importlib
import re
import sys
from pathlib import Path

from tests.devices.native import shared_library

_FORWARD = Path(__file__).with_name("forward.h").read_text()

_signature_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_point_to = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
    ("PyCapsule_SetPointer", ctypes.pythonapi)
)


def _types(capsule):
    """The C++ types of the result and of the arguments, less those that only Cython passes."""
    result, arguments = re.fullmatch(r"(.*?)\((.*)\)", _signature_of(capsule).decode()).groups()
    declared = [each for each in arguments.split(", ") if each != "void" and "__pyx" not in each]
    return ["Object*" if "*" in each else each for each in (result, *declared)]


def replace_calls(module_name, replacement):
    """Each method of `replacement` replaces the call of its name in CuPy's `api.<module_name>`."""
    module = importlib.import_module(f"cupy_backends.cuda.api.{module_name}")
    capsules = {
        name: capsule for name, capsule in module.__pyx_capi__.items() if hasattr(replacement, name)
    }
    source = "".join(
        f"Object* target_{name};\n"
        f"void* forward_{name} = (void*)forward<target_{name}, {', '.join(_types(capsule))}>;\n"
        for name, capsule in capsules.items()
    )
    library = ctypes.CDLL(shared_library(_FORWARD + source))
    for name, capsule in capsules.items():
        setattr(module, name, method := getattr(replacement, name))  # which keeps it alive
        ctypes.c_void_p.in_dll(library, f"target_{name}").value = id(method)
        _point_to(capsule, ctypes.c_void_p.in_dll(library, f"forward_{name}"))


def replace_library(module):
    """CuPy reaches its bindings to NVIDIA's libraries through plain imports."""
    name = module.__name__.rpartition(".")[2]
    sys.modules[f"cupy_backends.cuda.libs.{name}"] = module
    setattr(importlib.import_module("cupy_backends.cuda.libs"), name, module)
