package cudajvm.compute.internal.pipeline;

import cudajvm.CudaLongs;
import cudajvm.compute.internal.translate.Words;
import org.jspecify.annotations.Nullable;

/**
 * A buffer that results are written to.
 *
 * @param words tells how the buffer holds records that are bound for an array, and is else null
 * @param first is the place among all results of the buffer's first element
 */
record Output(Object buffer, @Nullable Words words, long first) {
  void set(long place, Object value) {
    if (words == null) {
      Device.set(buffer, place - first, value);
    } else {
      Device.store((CudaLongs) buffer, (place - first) * words.count, words, value);
    }
  }
}
