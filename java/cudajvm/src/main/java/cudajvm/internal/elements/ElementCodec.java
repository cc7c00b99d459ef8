package cudajvm.internal.elements;

import cudajvm.CudaType;
import cudajvm.internal.memory.BufferData;
import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.HostData;
import cudajvm.internal.memory.Region;
import cudajvm.internal.queue.HostCopyWork;
import cudajvm.internal.types.NarrowFloats;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.ShortBuffer;
import java.util.function.IntFunction;

/** How the elements of a typed buffer travel between the device and a Java array of the type A. */
public abstract class ElementCodec<A> {
  public final CudaType type;
  public final IntFunction<A> newArray;

  private ElementCodec(CudaType type, IntFunction<A> newArray) {
    this.type = type;
    this.newArray = newArray;
  }

  public final int width() {
    return (int) type.getSize();
  }

  /** How bytes travel. */
  interface Route {
    public void copy(Region region, Direction direction, HostData data);
  }

  /** Copies a checked range of the array to or from the start of the region. */
  public abstract void copy(
      Route route, Region region, Direction direction, A array, int from, int to);

  /** Copies a checked range of the array, in the order of the region's stream. */
  public final void copy(Region region, Direction direction, A array, int from, int to) {
    copy(HostCopyWork::submit, region, direction, array, from, to);
  }

  /** Copies a NIO buffer's remaining elements, in the order of the region's stream. */
  public void copy(Region region, Direction direction, Buffer buffer) {
    HostCopyWork.submit(region, direction, buffer, /* asBytes= */ false);
  }

  /** Elements that Java and the device store alike. */
  public static final class Plain<A> extends ElementCodec<A> {
    public Plain(CudaType type, IntFunction<A> newArray) {
      super(type, newArray);
    }

    @Override
    public void copy(Route route, Region region, Direction direction, A array, int from, int to) {
      route.copy(region, direction, HostData.of(array, from, to));
    }
  }

  /** Elements that are converted on the way, a batch at a time. */
  abstract static class Packed<A> extends ElementCodec<A> {
    private static final int BATCH_BYTES = 16 << 20;

    Packed(CudaType type, IntFunction<A> newArray) {
      super(type, newArray);
    }

    /** Packs so many elements into the bytes, and moves those to the batch's memory. */
    abstract void write(Route route, Region batch, A array, int from, int count, byte[] bytes);

    abstract void unpack(Region batch, byte[] bytes, A array, int from, int count);

    /** Throws whatever packing would, and changes nothing but the bytes. */
    void check(Region batch, A array, int from, int count, byte[] bytes) {}

    static void move(Route route, Region batch, Direction direction, byte[] bytes) {
      route.copy(batch, direction, HostData.of(bytes, 0, (int) batch.size()));
    }

    private Region batchOf(Region region, int done, int count) {
      return region.slice((long) done * width(), ((long) done + count) * width());
    }

    @Override
    public final void copy(
        Route route, Region region, Direction direction, A array, int from, int to) {
      int most = Math.min(to - from, BATCH_BYTES / width());
      byte[] bytes = new byte[most * width()];
      if (direction == Direction.TO_DEVICE) {
        // A later batch must not be refused once the first has been written.
        for (int done = most, count; done < to - from; done += count) {
          count = Math.min(most, to - from - done);
          check(batchOf(region, done, count), array, from + done, count, bytes);
        }
      }
      for (int done = 0, count; done < to - from; done += count) {
        count = Math.min(most, to - from - done);
        Region batch = batchOf(region, done, count);
        if (direction == Direction.TO_DEVICE) {
          write(route, batch, array, from + done, count, bytes);
        } else {
          move(route, batch, direction, bytes);
          unpack(batch, bytes, array, from + done, count);
        }
      }
    }
  }

  /** Half or bfloat16, which Java sees as float. */
  public static final class Narrow extends Packed<float[]> {
    /** A NIO buffer may be far larger than the heap. */
    private static final int FLOATS_AT_ONCE = 1 << 20;

    private final boolean isHalf;

    public Narrow(CudaType type) {
      super(type, float[]::new);
      isHalf = type.getKind() == CudaType.Kind.HALF;
    }

    @Override
    void write(Route route, Region batch, float[] array, int from, int count, byte[] bytes) {
      ShortBuffer bits = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asShortBuffer();
      for (int i = 0; i < count; i++) {
        bits.put(
            i,
            isHalf
                ? NarrowFloats.toHalf(array[from + i])
                : NarrowFloats.toBfloat16(array[from + i]));
      }
      move(route, batch, Direction.TO_DEVICE, bytes);
    }

    @Override
    void unpack(Region batch, byte[] bytes, float[] array, int from, int count) {
      ShortBuffer bits = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asShortBuffer();
      for (int i = 0; i < count; i++) {
        array[from + i] =
            isHalf ? NarrowFloats.fromHalf(bits.get(i)) : NarrowFloats.fromBfloat16(bits.get(i));
      }
    }

    @Override
    public void copy(Region region, Direction direction, Buffer buffer) {
      FloatBuffer floats = (FloatBuffer) buffer;
      int start = BufferData.usablePosition(floats, floats.limit(), direction);
      int end = floats.limit();
      float[] batch = new float[Math.min(end - start, FLOATS_AT_ONCE)];
      for (int at = start, count; at < end; at += count) {
        count = Math.min(batch.length, end - at);
        if (direction == Direction.TO_DEVICE) {
          floats.get(at, batch, 0, count);
        }
        copy(
            region.slice((long) (at - start) * width(), region.size()), direction, batch, 0, count);
        if (direction == Direction.TO_HOST) {
          floats.put(at, batch, 0, count);
        }
      }
      floats.position(end);
    }
  }
}
