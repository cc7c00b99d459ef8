package cudajvm.internal;

import org.jspecify.annotations.Nullable;

/** The core of a strided copy. {@code owner} is that of an end on the device that runs it. */
@SuppressWarnings("ArrayRecordComponent") // Entries take arrays, and no one changes these.
public record Box(Handle owner, End from, End to, long[] extent) implements Core {
  /** An end as {@link Native#boxCopy} takes it. Java's memory has no owner. */
  public record End(@Nullable Handle owner, long[] numbers) {
    public static End host(long offset, long pitch, long rows) {
      return new End(null, new long[] {1, offset, pitch, rows, 0});
    }

    public static End linear(Handle owner, long address, long pitch, long rows) {
      return new End(owner, new long[] {2, address, pitch, rows, 0});
    }

    public static End array(Handle owner, long raw, long leftBytes, long y, long z) {
      return new End(owner, new long[] {3, raw, leftBytes, y, z});
    }

    public long ownerId() {
      return owner == null ? 0 : owner.id();
    }
  }
}
