"""Usage: concatenate.py LIBNVFATBIN OUTPUT FILE:ARCHITECTURE...

Writes a fatbin with the option -concat, which needs nvFatbin 13.5 and which cudajvm does not offer.
"""

import ctypes
import sys
from pathlib import Path


def check(status: int) -> None:
    if status != 0:
        sys.exit(f"nvFatbin returned {status}")


library = ctypes.CDLL(sys.argv[1])
fatbin, size = ctypes.c_void_p(), ctypes.c_size_t()
check(library.nvFatbinCreate(ctypes.byref(fatbin), (ctypes.c_char_p * 1)(b"-concat"), ctypes.c_size_t(1)))
for argument in sys.argv[3:]:
    file, architecture = argument.split(":")
    is_ptx = file.endswith(".ptx")
    code = Path(file).read_bytes() + (b"\0" if is_ptx else b"")
    add = library.nvFatbinAddPTX if is_ptx else library.nvFatbinAddCubin
    check(add(fatbin, code, ctypes.c_size_t(len(code)), architecture.encode(), file.encode(), b""))
check(library.nvFatbinSize(fatbin, ctypes.byref(size)))
output = ctypes.create_string_buffer(size.value)
check(library.nvFatbinGet(fatbin, output))
Path(sys.argv[2]).write_bytes(output.raw)
