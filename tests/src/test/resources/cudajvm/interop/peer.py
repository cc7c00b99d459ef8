"""Shares tensors of 32-bit ints with a JVM. The argument is "torch" or "cupy"."""

import ctypes
import importlib
import struct
import sys
import types

try:
    library = importlib.import_module(sys.argv[1])
except ImportError:
    sys.exit("missing")

cuda = ctypes.CDLL("libcuda.so.1")
LAYOUT = "<64sqq"
LAZY_PEER_ACCESS = 1


class Handle(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 64)]


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"CUDA error {status}")


def export(address: int, size: int) -> bytes:
    """What CudaIpcMemory.of takes."""
    base, handle = ctypes.c_uint64(), Handle()
    check(cuda.cuMemGetAddressRange_v2(ctypes.byref(base), None, ctypes.c_uint64(address)))
    check(cuda.cuIpcGetMemHandle(ctypes.byref(handle), base))
    return struct.pack(LAYOUT, bytes(handle), address - base.value, size)


def open_ints(exported: bytes) -> object:
    """Takes what CudaIpcMemory.toByteArray gives. Either library's asarray takes the result."""
    raw, offset, size = struct.unpack(LAYOUT, exported)
    base, handle = ctypes.c_uint64(), Handle.from_buffer_copy(raw)
    check(cuda.cuIpcOpenMemHandle_v2(ctypes.byref(base), handle, LAZY_PEER_ACCESS))
    data = (base.value + offset, False)
    return types.SimpleNamespace(
        __cuda_array_interface__={"shape": (size // 4,), "typestr": "<i4", "data": data, "version": 2}
    )


place = {"device": "cuda"} if sys.argv[1] == "torch" else {}
own = library.arange(8, dtype=library.int32, **place)[4:]
print("ready", flush=True)
for line in sys.stdin:
    command, *arguments = line.split()
    if command == "export":
        check(cuda.cuCtxSynchronize())
        answer = export(own.__cuda_array_interface__["data"][0], 16).hex()
    elif command == "read":
        answer = str(own.tolist())
    else:
        tensor = library.asarray(open_ints(bytes.fromhex(arguments[0])), **place)
        tensor *= 2
        answer = str(tensor.tolist())
    print(answer, flush=True)
