package cudajvm.arrow;

import cudajvm.CudaMemory;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.ObjLongConsumer;
import org.apache.arrow.memory.ArrowBuf;

/** Copies between Arrow's buffers and the device. */
final class Buffers {
  /** A ByteBuffer counts its bytes in an int. */
  private static final int LARGEST_VIEW = 1 << 30;

  private Buffers() {}

  static void upload(ArrowBuf source, CudaMemory target, long size) {
    forEachView(source, size, (view, offset) -> target.slice(offset).copyFrom(view));
  }

  static void download(CudaMemory source, ArrowBuf target, long size) {
    forEachView(target, size, (view, offset) -> source.slice(offset).copyTo(view));
  }

  /** The views claim to be big-endian, so they serve only as bytes. */
  private static void forEachView(ArrowBuf buffer, long size, ObjLongConsumer<ByteBuffer> copy) {
    // Another thread's close must not free the memory in the middle of a copy.
    buffer.getReferenceManager().retain();
    try {
      Objects.checkFromToIndex(0, size, buffer.capacity());
      for (long offset = 0; offset < size; offset += LARGEST_VIEW) {
        copy.accept(buffer.nioBuffer(offset, (int) Math.min(LARGEST_VIEW, size - offset)), offset);
      }
    } finally {
      buffer.getReferenceManager().release();
    }
  }

  /** Arrow takes the bits behind a bitmap's last row for those of rows that are added later. */
  static void clearBitsBehind(ArrowBuf bitmap, int rows) {
    int last = rows / Byte.SIZE;
    if (rows % Byte.SIZE != 0) {
      bitmap.setByte(last, bitmap.getByte(last) & ((1 << (rows % Byte.SIZE)) - 1));
    }
  }
}
