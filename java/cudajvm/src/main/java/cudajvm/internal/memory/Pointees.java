package cudajvm.internal.memory;

import cudajvm.CudaMemory;
import cudajvm.CudaObject;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Handle;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The objects whose addresses Java has stored in one allocation, by the place of each pointer. A
 * pointer has no length and no owner, so only this gives them back. It also tells the Rust core
 * which memory the allocation points to, and so keeps alive.
 */
public final class Pointees {
  private static final int PAGE_SLOTS = 256;

  /** By the number of the page, which counts aligned pointers from address 0. */
  private final NavigableMap<Long, @Nullable CudaObject[]> pages = new TreeMap<>();

  /** By the id of each owner that is pointed to, the Rust core's key for it. */
  private final Map<Long, Counted<Long>> keys = new HashMap<>();

  /** For pointers that a kernel has moved to another place. */
  private final Map<Target, Counted<CudaObject>> byTarget = new HashMap<>();

  private record Target(long address, Class<?> type) {
    static Target of(CudaObject memory) {
      Class<?> type = memory instanceof CudaMemory ? CudaMemory.class : memory.getClass();
      return new Target(Region.of(memory).address(), type);
    }
  }

  private static final class Counted<T> {
    final T value;
    long count;

    Counted(T value) {
      this.value = value;
    }
  }

  /** A pointer that is about to be written, so many bytes into a range. */
  public record Pointer(long offset, CudaObject memory) {}

  /** From now on the memory counts as one that may hold pointers. */
  public static Pointees of(Handle holder) {
    Object known = holder.pointees();
    return (Pointees) (known != null ? known : holder.offerPointees(new Pointees()));
  }

  /** Runs a copy that replaces all of the target, and that stores these pointers there. */
  public static void write(Region target, List<Pointer> pointers, Runnable copy) {
    of(target.owner()).write(target, pointers, null, copy);
  }

  /** Runs a copy of all of the source to the start of the target, whose pointers go with it. */
  public static void carry(Region source, Region target, Runnable copy) {
    Pointees from = (Pointees) source.owner().pointees();
    if (from == null && target.owner().pointees() == null) {
      copy.run();
      return;
    }
    boolean areAligned = (source.address() - target.address()) % Long.BYTES == 0;
    List<Pointer> pointers = from == null || !areAligned ? List.of() : from.pointersIn(source);
    Origin origin = from == null ? null : new Origin(source.owner(), from.keysOf(pointers));
    of(target.owner()).write(target.slice(0, source.size()), pointers, origin, copy);
  }

  /** For a graph's copy. What it will carry is not known, so the target points to the source. */
  public static void carryLater(Region source, Region target) {
    Handle from = source.owner();
    if (from.pointees() == null || from.isInsideGraph()) {
      return;
    } else if (target.owner().isInsideGraph()) {
      // From there the pointers could go anywhere.
      from.expose();
    } else {
      of(target.owner());
      Native.allocationAddPointer(target.owner().id(), from.id(), 0);
    }
  }

  /** Where copied pointers come from, whose memory may be closed and so has no id to name it. */
  private record Origin(Handle holder, Map<Long, Long> keys) {}

  private synchronized Map<Long, Long> keysOf(List<Pointer> pointers) {
    Map<Long, Long> found = new HashMap<>();
    for (Pointer pointer : pointers) {
      long id = Internals.handleOf(pointer.memory).lastId();
      Counted<Long> key = keys.get(id);
      found.put(id, key == null ? 0 : key.value);
    }
    return found;
  }

  /** New memory is kept before the copy, and old memory is let go only after it. */
  private void write(
      Region target, List<Pointer> pointers, @Nullable Origin origin, Runnable copy) {
    Native.requireSpareStack();
    Handle holder = target.owner();
    List<CudaObject> dropped = new ArrayList<>(pointers.size());
    try {
      synchronized (this) {
        for (Pointer pointer : pointers) {
          retain(holder, pointer.memory, origin);
          dropped.add(pointer.memory);
        }
      }
      copy.run();
      dropped = replace(target, pointers);
    } finally {
      release(holder, dropped);
    }
  }

  private void retain(Handle holder, CudaObject memory, @Nullable Origin origin) {
    Handle owner = Internals.handleOf(memory);
    Counted<Long> key = keys.get(owner.lastId());
    if (key == null) {
      long copied = origin == null ? 0 : origin.keys.getOrDefault(owner.lastId(), 0L);
      long source = origin == null ? owner.id() : copied == 0 ? 0 : origin.holder.id();
      key = new Counted<>(Native.allocationAddPointer(holder.id(), source, copied));
      keys.put(owner.lastId(), key);
    }
    key.count++;
    byTarget.computeIfAbsent(Target.of(memory), unused -> new Counted<>(memory)).count++;
  }

  private synchronized void release(Handle holder, List<CudaObject> dropped) {
    for (CudaObject memory : dropped) {
      byTarget.computeIfPresent(Target.of(memory), (unused, it) -> --it.count == 0 ? null : it);
      long id = Internals.handleOf(memory).lastId();
      Counted<Long> key = Objects.requireNonNull(keys.get(id));
      if (--key.count == 0) {
        keys.remove(id);
        try {
          Native.allocationRemovePointer(holder.id(), key.value);
        } catch (IllegalStateException closedMeanwhile) {
          // The holder's release lets go of all that it points to.
        }
      }
    }
  }

  /** Returns what the range pointed to before. */
  private synchronized List<CudaObject> replace(Region range, List<Pointer> pointers) {
    List<CudaObject> before = new ArrayList<>();
    forEachIn(
        range,
        (page, index, pointer) -> {
          before.add(pointer.memory);
          page[index] = null;
        });
    for (Pointer pointer : pointers) {
      long slot = (range.address() + pointer.offset) / Long.BYTES;
      pages
              .computeIfAbsent(slot / PAGE_SLOTS, unused -> new CudaObject[PAGE_SLOTS])[
              (int) (slot % PAGE_SLOTS)] =
          pointer.memory;
    }
    return before;
  }

  private synchronized List<Pointer> pointersIn(Region range) {
    List<Pointer> found = new ArrayList<>();
    forEachIn(
        range,
        (page, index, pointer) -> {
          if (pointer.offset >= 0 && pointer.offset + Long.BYTES <= range.size()) {
            found.add(pointer);
          }
        });
    return found;
  }

  private interface Visitor {
    void visit(@Nullable CudaObject[] page, int index, Pointer pointer);
  }

  /** Visits each pointer that has a byte in the range. */
  private void forEachIn(Region range, Visitor visitor) {
    long first = range.address() / Long.BYTES;
    long end = (range.address() + range.size() + Long.BYTES - 1) / Long.BYTES;
    for (var entry : pages.subMap(first / PAGE_SLOTS, true, end / PAGE_SLOTS, true).entrySet()) {
      long start = entry.getKey() * PAGE_SLOTS;
      for (long slot = Math.max(first, start); slot < Math.min(end, start + PAGE_SLOTS); slot++) {
        CudaObject memory = entry.getValue()[(int) (slot - start)];
        if (memory != null) {
          Pointer pointer = new Pointer(slot * Long.BYTES - range.address(), memory);
          visitor.visit(entry.getValue(), (int) (slot - start), pointer);
        }
      }
    }
  }

  /**
   * The object that a pointer stands for, or null if Java has stored no such address here.
   *
   * @param place where the pointer lies
   */
  public synchronized @Nullable CudaObject find(long place, long address, Class<?> wanted) {
    Target target = new Target(address, wanted);
    @Nullable CudaObject[] page = pages.get(place / Long.BYTES / PAGE_SLOTS);
    CudaObject written = page == null ? null : page[(int) (place / Long.BYTES % PAGE_SLOTS)];
    if (written != null && Target.of(written).equals(target)) {
      return written;
    }
    Counted<CudaObject> moved = byTarget.get(target);
    return moved == null ? null : moved.value;
  }
}
