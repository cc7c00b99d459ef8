package cudajvm.internal.elements;

import cudajvm.CudaObject;
import cudajvm.CudaType;
import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.Peers;
import cudajvm.internal.memory.Pointees;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.types.Packing;
import cudajvm.internal.types.StructCodec;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Records of one class, which may point to other memory. */
public final class RecordElements<R extends Record> extends ElementCodec.Packed<R[]> {
  private final StructCodec struct;
  private final boolean hasPointers;

  @SuppressWarnings("unchecked") // The array is made of that very class.
  public RecordElements(Class<R> type) {
    super(StructCodec.of(type).type(), length -> (R[]) Array.newInstance(type, length));
    struct = StructCodec.of(type);
    hasPointers = hasPointers(struct.type());
  }

  private static boolean hasPointers(CudaType type) {
    return switch (type.getKind()) {
      case POINTER -> true;
      case ARRAY -> hasPointers(type.getTarget().orElseThrow());
      default -> type.getFields().stream().anyMatch(it -> hasPointers(it.type()));
    };
  }

  /**
   * Comes when such records are laid over memory, so that a graph's copy of it carries pointers.
   */
  public void prepare(Region region) {
    if (hasPointers) {
      Pointees.of(region.owner());
    }
  }

  @Override
  void check(Region batch, R[] array, int from, int count, byte[] bytes) {
    struct.pack(array, from, count, new Packing(bytes, new Batch(batch)));
  }

  @Override
  void write(Route route, Region batch, R[] array, int from, int count, byte[] bytes) {
    Batch pointers = new Batch(batch);
    struct.pack(array, from, count, new Packing(bytes, pointers));
    if (batch.owner().pointees() == null) {
      move(route, batch, Direction.TO_DEVICE, bytes);
    } else {
      Pointees.write(batch, pointers.found, () -> move(route, batch, Direction.TO_DEVICE, bytes));
    }
  }

  @Override
  void unpack(Region batch, byte[] bytes, R[] array, int from, int count) {
    struct.unpack(new Packing(bytes, new Batch(batch)), array, from, count);
  }

  /** The pointers in the records of one range. */
  private static final class Batch implements Packing.Pointers {
    final List<Pointees.Pointer> found = new ArrayList<>();
    private final Region range;

    Batch(Region range) {
      this.range = range;
    }

    @Override
    public void put(int at, CudaObject memory, Region region) {
      Handle owner = region.owner();
      int device = range.owner().device();
      owner.requireOpen();
      if (Peers.isOfPeer(owner, device) && owner.kind().reach == HandleKind.Reach.OWN_DEVICE) {
        throw new IllegalArgumentException(
            "The records are on device %s, but point to a pool's memory on device %s"
                .formatted(device, owner.device()));
      }
      if (!owner.isInsideGraph()) {
        found.add(new Pointees.Pointer(at, memory));
      }
    }

    @Override
    public Object get(int at, long address, Class<?> wanted, Function<Region, ?> view) {
      Handle holder = range.owner();
      Object known = Pointees.of(holder).find(range.address() + at, address, wanted);
      return known != null
          ? known
          : view.apply(new Region(Handle.foreign(holder.device()), address, 0));
    }
  }
}
