package cudajvm.internal.runtime;

import cudajvm.internal.bridge.Native;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Where a device's kernels leave a record when they fail, and go on. {@link KernelFailures} throws
 * it. A launch has a key, which is above 0 and tells where to look for a free slot first.
 *
 * <p>Threads settle which of them writes in the slot's entry, in device memory. That has the key,
 * or 0 if the slot is free, the lowest position that has failed, and a lock. The holder of the lock
 * writes the slot's record, in pinned memory, between two increments of its version. Then it raises
 * the flag. Java only reads records, and frees a slot by clearing its key.
 */
public final class FailureTable {
  /** One more slot follows, with the key {@link #SPARE_KEY}, for all that find no free one. */
  public static final int SLOTS = 1024;

  public static final long SPARE_KEY = -1;

  // Sizes and offsets, all in longs.
  public static final int ENTRY_LENGTH = 4;
  public static final int RECORD_LENGTH = 48;
  public static final int VERSION = 0;
  public static final int KEY = 1;
  public static final int SOURCE = 2;
  public static final int TIMELINE = 3;
  public static final int EPOCH = 4;
  public static final int THREAD = 5;
  public static final int POSITION = 6;

  /** From here on, the record is its source's own. */
  public static final int DETAILS = 7;

  /** Behind the last record. */
  public static final int FLAG = (SLOTS + 1) * RECORD_LENGTH;

  private static final Map<Integer, FailureTable> BY_DEVICE = new ConcurrentHashMap<>();
  private static volatile FailureTable[] all = {};

  /** The device addresses. Neither is ever freed. */
  public final long entries;

  public final long records;

  private final int device;
  private final LongBuffer pinned;
  private final long[] seenVersions = new long[SLOTS + 1];

  /** A record as it was read, and its slot. */
  record Found(FailureTable table, int slot, long[] record) {
    /** It blocks for one brief fill. */
    void freeSlot() {
      table.clear(slot * ENTRY_LENGTH, 1);
    }
  }

  private FailureTable(int device, long owner, long host) {
    this.device = device;
    entries = Native.bufferAddress(owner);
    records = Native.hostAddress(host);
    pinned =
        Native.hostView(host, 0, (FLAG + 1) * Long.BYTES)
            .order(ByteOrder.LITTLE_ENDIAN)
            .asLongBuffer();
    pinned.put(0, new long[FLAG + 1]);
    clear(0, (SLOTS + 1) * ENTRY_LENGTH);
  }

  public static FailureTable of(int device) {
    FailureTable known = BY_DEVICE.get(device);
    return known != null ? known : create(device);
  }

  private static FailureTable create(int device) {
    Native.requireSpareStack();
    long owner = 0;
    long host = 0;
    try {
      long size = (SLOTS + 1L) * ENTRY_LENGTH * Long.BYTES;
      owner = Shortage.retryingForId(() -> Native.bufferAllocate(device, size));
      host = Native.hostPin(device, (FLAG + 1L) * Long.BYTES, 0);
      FailureTable table = new FailureTable(device, owner, host);
      synchronized (BY_DEVICE) {
        if (!BY_DEVICE.containsKey(device)) {
          FailureTable[] more = Arrays.copyOf(all, all.length + 1);
          more[all.length] = table;
          Native.keepForGood(owner);
          Native.keepForGood(host);
          all = more;
          BY_DEVICE.put(device, table);
        }
        return Objects.requireNonNull(BY_DEVICE.get(device));
      }
    } finally {
      Native.discard(owner);
      Native.discard(host);
    }
  }

  int device() {
    return device;
  }

  private void clear(int first, int longs) {
    long address = entries + (long) first * Long.BYTES;
    Native.guardFill(device, /* owner= */ 0, address, 0, (long) longs * Long.BYTES / Short.BYTES);
  }

  static boolean isAnyRaised() {
    VarHandle.acquireFence();
    for (FailureTable table : all) {
      if (table.pinned.get(FLAG) != 0) {
        return true;
      }
    }
    VarHandle.acquireFence();
    return false;
  }

  /** The records that are new. One thread calls it at a time. */
  static List<Found> readAll() {
    List<Found> found = new ArrayList<>();
    for (FailureTable table : all) {
      table.pinned.put(FLAG, 0);
      VarHandle.fullFence();
      for (int slot = 0; slot <= SLOTS; slot++) {
        table.read(slot, found);
      }
    }
    return found;
  }

  /** It leaves out a record that is being written, since its writer raises the flag again. */
  private void read(int slot, List<Found> found) {
    long version = pinned.get(slot * RECORD_LENGTH + VERSION);
    if (version != seenVersions[slot] && version % 2 == 0) {
      long[] record = new long[RECORD_LENGTH];
      VarHandle.acquireFence();
      pinned.get(slot * RECORD_LENGTH, record);
      VarHandle.acquireFence();
      if (pinned.get(slot * RECORD_LENGTH + VERSION) == version) {
        found.add(new Found(this, slot, record));
        seenVersions[slot] = version;
      }
    }
  }
}
