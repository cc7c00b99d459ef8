package cudajvm;

/**
 * CUDA's vector types as records, with their alignment. The integer ones serve either sign.
 *
 * <pre>{@code
 * function.launch(grid, new CudaVectors.Float2(0f, 1f));
 * }</pre>
 *
 * @since 0.2.0
 */
public final class CudaVectors {
  private CudaVectors() {}

  /**
   * CUDA's {@code char2}.
   *
   * @param x the first component
   * @param y the second component
   */
  @CudaAlign(2)
  public record Char2(byte x, byte y) {}

  /**
   * CUDA's {@code char3}.
   *
   * @param x the first component
   * @param y the second component
   * @param z the third component
   */
  public record Char3(byte x, byte y, byte z) {}

  /**
   * CUDA's {@code char4}.
   *
   * @param x the first component
   * @param y the second component
   * @param z the third component
   * @param w the fourth component
   */
  @CudaAlign(4)
  public record Char4(byte x, byte y, byte z, byte w) {}

  /**
   * CUDA's {@code short2}.
   *
   * @param x the first component
   * @param y the second component
   */
  @CudaAlign(4)
  public record Short2(short x, short y) {}

  /**
   * CUDA's {@code short3}.
   *
   * @param x the first component
   * @param y the second component
   * @param z the third component
   */
  public record Short3(short x, short y, short z) {}

  /**
   * CUDA's {@code short4}.
   *
   * @param x the first component
   * @param y the second component
   * @param z the third component
   * @param w the fourth component
   */
  @CudaAlign(8)
  public record Short4(short x, short y, short z, short w) {}

  /**
   * CUDA's {@code int2}.
   *
   * @param x the first component
   * @param y the second component
   */
  @CudaAlign(8)
  public record Int2(int x, int y) {}

  /**
   * CUDA's {@code int3}.
   *
   * @param x the first component
   * @param y the second component
   * @param z the third component
   */
  public record Int3(int x, int y, int z) {}

  /**
   * CUDA's {@code int4}.
   *
   * @param x the first component
   * @param y the second component
   * @param z the third component
   * @param w the fourth component
   */
  @CudaAlign(16)
  public record Int4(int x, int y, int z, int w) {}

  /**
   * CUDA's {@code longlong2}.
   *
   * @param x the first component
   * @param y the second component
   */
  @CudaAlign(16)
  public record Long2(long x, long y) {}

  /**
   * CUDA's {@code longlong3}.
   *
   * @param x the first component
   * @param y the second component
   * @param z the third component
   */
  public record Long3(long x, long y, long z) {}

  /**
   * CUDA's {@code longlong4}.
   *
   * @param x the first component
   * @param y the second component
   * @param z the third component
   * @param w the fourth component
   */
  @CudaAlign(16)
  public record Long4(long x, long y, long z, long w) {}

  /**
   * CUDA's {@code float2}.
   *
   * @param x the first component
   * @param y the second component
   */
  @CudaAlign(8)
  public record Float2(float x, float y) {}

  /**
   * CUDA's {@code float3}.
   *
   * @param x the first component
   * @param y the second component
   * @param z the third component
   */
  public record Float3(float x, float y, float z) {}

  /**
   * CUDA's {@code float4}.
   *
   * @param x the first component
   * @param y the second component
   * @param z the third component
   * @param w the fourth component
   */
  @CudaAlign(16)
  public record Float4(float x, float y, float z, float w) {}

  /**
   * CUDA's {@code double2}.
   *
   * @param x the first component
   * @param y the second component
   */
  @CudaAlign(16)
  public record Double2(double x, double y) {}

  /**
   * CUDA's {@code double3}.
   *
   * @param x the first component
   * @param y the second component
   * @param z the third component
   */
  public record Double3(double x, double y, double z) {}

  /**
   * CUDA's {@code double4}.
   *
   * @param x the first component
   * @param y the second component
   * @param z the third component
   * @param w the fourth component
   */
  @CudaAlign(16)
  public record Double4(double x, double y, double z, double w) {}

  /**
   * CUDA's {@code __half2}.
   *
   * @param x the first component
   * @param y the second component
   */
  @CudaAlign(4)
  public record Half2(CudaHalf x, CudaHalf y) {}

  /**
   * CUDA's {@code __nv_bfloat162}.
   *
   * @param x the first component
   * @param y the second component
   */
  @CudaAlign(4)
  public record Bfloat162(CudaBfloat16 x, CudaBfloat16 y) {}
}
