package cudajvm.internal.launch;

import cudajvm.CudaObject;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.types.Packing;
import cudajvm.internal.types.StructCodec;
import java.util.Arrays;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Packs records and enums as a kernel's arguments, again and again without allocating. */
final class StructBuffer implements Packing.Pointers {
  private final byte[] bytes;
  private final @Nullable Handle[] owners;
  private final Packing packing;
  private final PackedStruct struct;

  /** How many words the last value has filled. */
  private int usedWords;

  /** For values of at most so many bytes. Its structs have this size and alignment. */
  StructBuffer(int size, int alignment) {
    owners = new Handle[PackedStruct.wordsFor(size)];
    bytes = new byte[owners.length * Long.BYTES];
    packing = new Packing(bytes, this);
    struct = new PackedStruct(bytes, owners, size, alignment);
  }

  int size() {
    return struct.size();
  }

  /** The next call changes the result. */
  PackedStruct pack(Object value) {
    clear();
    StructCodec codec = StructCodec.ofValue(value);
    usedWords = PackedStruct.wordsFor(codec.size());
    codec.pack(value, packing);
    return struct;
  }

  void clear() {
    if (usedWords > 0) {
      Arrays.fill(bytes, 0, usedWords * Long.BYTES, (byte) 0);
      Arrays.fill(owners, 0, usedWords, null);
      usedWords = 0;
    }
  }

  @Override
  public void put(int at, CudaObject memory, Region region) {
    owners[at / Long.BYTES] = region.owner();
  }

  @Override
  public Object get(int at, long address, Class<?> wanted, Function<Region, ?> view) {
    throw new UnsupportedOperationException("An argument is never read back");
  }
}
