package cudajvm.bench;

import cudajvm.CudaDevice;
import cudajvm.CudaMemory;
import cudajvm.CudaRecords;
import cudajvm.CudaVectors;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A million records of 32 bytes, to the device and back, beside loops over a ByteBuffer. */
final class Records {
  private static final int COUNT = 1_000_000;

  private record Body(CudaVectors.Float3 position, float mass, double age, long id) {}

  private Records() {}

  static void run(CudaDevice gpu) {
    Body[] bodies = new Body[COUNT];
    Arrays.setAll(bodies, i -> new Body(new CudaVectors.Float3(i, 1, 2), 3, 4, i));
    Body[] back = new Body[COUNT];
    try (CudaRecords<Body> typed = CudaRecords.of(gpu, bodies)) {
      CudaMemory memory = typed.asBytes();
      double[] nanos =
          Race.run(
              15,
              1,
              Race.repeating(() -> typed.copyFrom(bodies)),
              Race.repeating(() -> upload(bodies, memory)),
              Race.repeating(() -> typed.copyTo(back)),
              Race.repeating(() -> download(memory, back)));
      Table.header("a million records", "ms", "by hand", "of that");
      Table.row("up", nanos[0] / 1e6, nanos[1] / 1e6, nanos[0] / nanos[1]);
      Table.row("down", nanos[2] / 1e6, nanos[3] / 1e6, nanos[2] / nanos[3]);
    }
  }

  private static void upload(Body[] bodies, CudaMemory memory) {
    ByteBuffer bytes = ByteBuffer.allocate(32 * COUNT).order(ByteOrder.LITTLE_ENDIAN);
    for (Body body : bodies) {
      CudaVectors.Float3 at = body.position();
      bytes.putFloat(at.x()).putFloat(at.y()).putFloat(at.z());
      bytes.putFloat(body.mass()).putDouble(body.age()).putLong(body.id());
    }
    memory.copyFrom(bytes.flip());
  }

  private static void download(CudaMemory memory, Body[] bodies) {
    ByteBuffer bytes = ByteBuffer.allocate(32 * COUNT).order(ByteOrder.LITTLE_ENDIAN);
    memory.copyTo(bytes);
    bytes.flip();
    for (int i = 0; i < COUNT; i++) {
      CudaVectors.Float3 at =
          new CudaVectors.Float3(bytes.getFloat(), bytes.getFloat(), bytes.getFloat());
      bodies[i] = new Body(at, bytes.getFloat(), bytes.getDouble(), bytes.getLong());
    }
  }
}
