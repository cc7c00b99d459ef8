package cudajvm.compute.internal.pipeline;

import cudajvm.CudaBytes;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaRecords;
import cudajvm.CudaShorts;
import cudajvm.CudaStream;
import cudajvm.CudaTypedBuffer;
import cudajvm.compute.internal.translate.Kernel;
import cudajvm.compute.internal.translate.Words;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * How the elements of an array go to the device and back.
 *
 * @param element is a primitive or a record
 */
record Transfer(Class<?> element) {
  /** Null for numbers. */
  @Nullable Words words() {
    return element.isPrimitive() ? null : Words.ofValue(element);
  }

  /** In bytes. It refuses a record that cannot travel. */
  int width() {
    Words words = words();
    return words == null ? Kernel.strideOf(element) : Long.BYTES * words.count;
  }

  /** A buffer such as the user gets. */
  CudaTypedBuffer<?, ?> newBuffer(CudaStream stream, long length) {
    return switch (element.descriptorString()) {
      case "B" -> CudaBytes.allocate(stream, length);
      case "S" -> CudaShorts.allocate(stream, length);
      case "I" -> CudaInts.allocate(stream, length);
      case "J" -> CudaLongs.allocate(stream, length);
      case "F" -> CudaFloats.allocate(stream, length);
      case "D" -> CudaDoubles.allocate(stream, length);
      default -> CudaRecords.allocate(stream, element.asSubclass(Record.class), length);
    };
  }

  /** A buffer for {@link #upload} and {@link #download}. */
  CudaTypedBuffer<?, ?> newStaging(CudaStream stream, int length) {
    Words words = words();
    return words == null
        ? newBuffer(stream, length)
        : CudaLongs.allocate(stream, (long) length * words.count);
  }

  void upload(Object array, int from, int count, CudaTypedBuffer<?, ?> staging) {
    Words words = words();
    if (words == null) {
      copy(array, from, from + count, staging);
    } else {
      ((CudaLongs) staging)
          .copyFrom(words.pack(Arrays.copyOfRange((Object[]) array, from, from + count)));
    }
  }

  @SuppressWarnings("unchecked") // The buffer is of the array's type.
  void download(CudaTypedBuffer<?, ?> staging, Object array, int at, int count) {
    Words words = words();
    if (words == null) {
      ((CudaTypedBuffer<Object, ?>) staging).copyTo(array, at, at + count);
      return;
    }
    long[] packed = ((CudaLongs) staging).slice(0, (long) count * words.count).toArray();
    for (int i = 0; i < count; i++) {
      ((Object[]) array)[at + i] = words.unpack(packed, i * words.count);
    }
  }

  @SuppressWarnings("unchecked") // The buffer is of the array's type.
  static void copy(Object array, int from, int to, CudaTypedBuffer<?, ?> buffer) {
    ((CudaTypedBuffer<Object, ?>) buffer).copyFrom(array, from, to);
  }
}
