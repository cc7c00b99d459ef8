package cudajvm.bench;

import cudajvm.CudaDevice;
import cudajvm.CudaMemoryPool;
import cudajvm.CudaStream;
import cudajvm.testing.Foreign;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A stream-ordered allocation and its free, beside the driver's pair from native code. */
final class Pools {
  private static final int BYTES = 4096;

  private Pools() {}

  static void run(CudaDevice gpu, List<Rival> rivals) {
    try (CudaMemoryPool pool = CudaMemoryPool.create(gpu);
        CudaStream stream = CudaStream.create(gpu)) {
      // The floor and the rivals use the device's own pool, which must keep its memory as ours
      // does.
      long rawPool = Foreign.get("cuDeviceGetDefaultMemPool", Foreign.OUT, 0);
      ByteBuffer cell = Foreign.memory(8).putLong(0, -1);
      Foreign.call("cuMemPoolSetAttribute", rawPool, 4, Foreign.address(cell));
      Foreign.Call floor =
          Foreign.bind(
                  "cuMemAllocFromPoolAsync",
                  Foreign.address(cell),
                  BYTES,
                  rawPool,
                  stream.getRawHandle())
              .then(Foreign.bind("cuMemFreeAsync", Foreign.RESULT_OF_FIRST, stream.getRawHandle()));
      Map<String, Race.Call> calls = new LinkedHashMap<>();
      calls.put("cudajvm", () -> pool.allocate(BYTES, stream).close());
      // The pool cannot hand the block that was just closed to the next allocation.
      int[] round = new int[1];
      calls.put(
          "cudajvm, each of another size",
          () -> pool.allocate(BYTES - (round[0]++ & 63), stream).close());
      // What each of the two calls asks first, so that a reset or a foreign context cannot harm it.
      Foreign.Call checks =
          Foreign.bind("cuCtxGetId", gpu.getRawContext(), Foreign.address(cell))
              .then(Foreign.bind("cuCtxGetCurrent", Foreign.address(cell)));
      Foreign.Call checked = floor.then(checks).then(checks);
      calls.put("the floor and the context's checks, in one JNI call", () -> checked.run(1));
      rivals.forEach(rival -> calls.put(rival.name(), rival.allocateAndFree(BYTES)));
      Race.compare("pooled allocate and close", floor, calls);
      Reference.reachabilityFence(cell);
    }
  }
}
