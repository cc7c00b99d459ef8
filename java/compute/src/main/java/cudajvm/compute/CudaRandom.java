package cudajvm.compute;

import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaTypedBuffer;
import cudajvm.CudaVectors;
import cudajvm.compute.internal.math.Elementary;
import cudajvm.internal.Internals;
import cudajvm.internal.memory.Region;

/**
 * Random numbers that depend only on a seed and an index, so any thread can draw any of them. They
 * have the same bits on the GPU and on the JVM. The generator is Philox4x32-10, by Salmon, Moraes,
 * Dror and Shaw. It is not for secrets.
 *
 * <pre>{@code
 * CudaRandom random = CudaRandom.of(42);
 * float[] ends = new float[1000];
 * CudaCompute.on(gpu).forEach(ends.length, path -> {
 *   for (int step = 0; step < 252; step++) {
 *     ends[path] += random.withSequence(path).normalFloat(step);
 *   }
 * });
 * }</pre>
 *
 * <p>All draws at one index come from the same 128 bits, so give each draw an index of its own.
 *
 * @param seed is Philox's key
 * @param sequence is the upper half of its counter, and the index is the lower half
 * @since 0.3.0
 */
public record CudaRandom(long seed, long sequence) {
  private static final int ROUNDS = 10;
  private static final long WORD = 0xFFFF_FFFFL;

  /** The sequence 0 of this seed. */
  public static CudaRandom of(long seed) {
    return new CudaRandom(seed, 0);
  }

  /** Another sequence of the same seed. Different sequences are independent. */
  public CudaRandom withSequence(long sequence) {
    return new CudaRandom(seed, sequence);
  }

  /** All 128 random bits of an index. */
  public CudaVectors.Int4 bits(long index) {
    int x = (int) index;
    int y = (int) (index >>> 32);
    int z = (int) sequence;
    int w = (int) (sequence >>> 32);
    for (int round = 0; round < ROUNDS; round++) {
      long first = (x & WORD) * 0xD251_1F53L;
      long second = (z & WORD) * 0xCD9E_8D57L;
      x = (int) (second >>> 32) ^ y ^ ((int) seed + round * 0x9E37_79B9);
      y = (int) second;
      z = (int) (first >>> 32) ^ w ^ ((int) (seed >>> 32) + round * 0xBB67_AE85);
      w = (int) first;
    }
    return new CudaVectors.Int4(x, y, z, w);
  }

  private static long join(int low, int high) {
    return ((long) high << 32) | (low & WORD);
  }

  /** Any int, each as likely as the others. */
  public int uniformInt(long index) {
    return bits(index).x();
  }

  /**
   * An int from 0 to below the bound. No two differ in likelihood by more than a part in 2^32.
   *
   * @throws IllegalArgumentException if the bound is not positive
   */
  public int uniformInt(long index, int bound) {
    if (bound <= 0) {
      throw new IllegalArgumentException("The bound must be positive, but is " + bound);
    }
    return (int) Math.multiplyHigh(uniformLong(index) >>> 1, 2L * bound);
  }

  /** Any long, each as likely as the others. */
  public long uniformLong(long index) {
    CudaVectors.Int4 bits = bits(index);
    return join(bits.x(), bits.y());
  }

  /** A multiple of 2^-24 from 0 to below 1. */
  public float uniformFloat(long index) {
    return (uniformInt(index) >>> 8) * 0x1p-24f;
  }

  /** A multiple of 2^-53 from 0 to below 1. */
  public double uniformDouble(long index) {
    return (double) (uniformLong(index) >>> 11) * 0x1p-53;
  }

  /**
   * A float from the normal distribution with the mean 0 and the deviation 1, by Box and Muller's
   * way.
   */
  public float normalFloat(long index) {
    CudaVectors.Int4 bits = bits(index);
    // Small values keep all their bits, so the tails reach to 9 deviations.
    float aboveZero = ((float) (join(bits.x(), bits.y()) >>> 1) + 1) * 0x1p-63f;
    return CudaMath.sqrt(-2 * CudaMath.log(aboveZero))
        * CudaMath.cos((float) bits.z() * (float) (Math.PI * 0x1p-31));
  }

  /**
   * A double from the normal distribution with the mean 0 and the deviation 1, by Box and Muller's
   * way.
   */
  public double normalDouble(long index) {
    CudaVectors.Int4 bits = bits(index);
    double aboveZero = ((double) (join(bits.x(), bits.y()) >>> 1) + 1) * 0x1p-63;
    double angle = (double) join(bits.z(), bits.w()) * (Math.PI * 0x1p-63);
    return Math.sqrt(-2 * Elementary.log(aboveZero)) * Elementary.cos(angle);
  }

  /**
   * Sets each element to the {@link #uniformFloat} of its index. It is queued on the buffer's
   * stream.
   *
   * @throws IllegalStateException if the buffer is closed
   */
  public void fillUniform(CudaFloats buffer) {
    onStreamOf(buffer).forEach(buffer.getLength(), i -> buffer.set(i, uniformFloat(i)));
  }

  /**
   * Sets each element to the {@link #uniformDouble} of its index. It is queued on the buffer's
   * stream.
   *
   * @throws IllegalStateException if the buffer is closed
   */
  public void fillUniform(CudaDoubles buffer) {
    onStreamOf(buffer).forEach(buffer.getLength(), i -> buffer.set(i, uniformDouble(i)));
  }

  /**
   * Sets each element to the {@link #normalFloat} of its index. It is queued on the buffer's
   * stream.
   *
   * @throws IllegalStateException if the buffer is closed
   */
  public void fillNormal(CudaFloats buffer) {
    onStreamOf(buffer).forEach(buffer.getLength(), i -> buffer.set(i, normalFloat(i)));
  }

  /**
   * Sets each element to the {@link #normalDouble} of its index. It is queued on the buffer's
   * stream.
   *
   * @throws IllegalStateException if the buffer is closed
   */
  public void fillNormal(CudaDoubles buffer) {
    onStreamOf(buffer).forEach(buffer.getLength(), i -> buffer.set(i, normalDouble(i)));
  }

  private static CudaCompute onStreamOf(CudaTypedBuffer<?, ?> buffer) {
    return CudaCompute.on(Internals.api().newStream(Region.of(buffer).stream()));
  }
}
