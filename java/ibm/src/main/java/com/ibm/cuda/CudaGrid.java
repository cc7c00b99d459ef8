package com.ibm.cuda;

import org.jspecify.annotations.Nullable;

/**
 * How a kernel is launched. Immutable. Nothing is checked; the driver reads numbers as unsigned.
 */
public final class CudaGrid {
  /** The blocks along x. */
  public final int gridDimX;

  /** The blocks along y. */
  public final int gridDimY;

  /** The blocks along z. */
  public final int gridDimZ;

  /** The block's threads along x. */
  public final int blockDimX;

  /** The block's threads along y. */
  public final int blockDimY;

  /** The block's threads along z. */
  public final int blockDimZ;

  /** Each block's dynamic shared memory, in bytes. */
  public final int sharedMemBytes;

  /** The stream, or null for the default one. */
  public final @Nullable CudaStream stream;

  /**
   * A one-dimensional grid on the default stream.
   *
   * @param gridDim the number of blocks
   * @param blockDim the threads in each
   */
  public CudaGrid(int gridDim, int blockDim) {
    this(new Dim3(gridDim), new Dim3(blockDim), 0, null);
  }

  /**
   * A one-dimensional grid on a stream.
   *
   * @param gridDim the number of blocks
   * @param blockDim the threads in each
   * @param stream null for the default one
   */
  public CudaGrid(int gridDim, int blockDim, @Nullable CudaStream stream) {
    this(new Dim3(gridDim), new Dim3(blockDim), 0, stream);
  }

  /**
   * A one-dimensional grid on the default stream.
   *
   * @param gridDim the number of blocks
   * @param blockDim the threads in each
   * @param sharedMemBytes each block's dynamic shared memory
   */
  public CudaGrid(int gridDim, int blockDim, int sharedMemBytes) {
    this(new Dim3(gridDim), new Dim3(blockDim), sharedMemBytes, null);
  }

  /**
   * A one-dimensional grid on a stream.
   *
   * @param gridDim the number of blocks
   * @param blockDim the threads in each
   * @param sharedMemBytes each block's dynamic shared memory
   * @param stream null for the default one
   */
  public CudaGrid(int gridDim, int blockDim, int sharedMemBytes, @Nullable CudaStream stream) {
    this(new Dim3(gridDim), new Dim3(blockDim), sharedMemBytes, stream);
  }

  /**
   * A grid of up to three dimensions on the default stream.
   *
   * @param gridDim the number of blocks
   * @param blockDim the threads in each
   */
  public CudaGrid(Dim3 gridDim, Dim3 blockDim) {
    this(gridDim, blockDim, 0, null);
  }

  /**
   * A grid of up to three dimensions on a stream.
   *
   * @param gridDim the number of blocks
   * @param blockDim the threads in each
   * @param stream null for the default one
   */
  public CudaGrid(Dim3 gridDim, Dim3 blockDim, @Nullable CudaStream stream) {
    this(gridDim, blockDim, 0, stream);
  }

  /**
   * A grid of up to three dimensions on the default stream.
   *
   * @param gridDim the number of blocks
   * @param blockDim the threads in each
   * @param sharedMemBytes each block's dynamic shared memory
   */
  public CudaGrid(Dim3 gridDim, Dim3 blockDim, int sharedMemBytes) {
    this(gridDim, blockDim, sharedMemBytes, null);
  }

  /**
   * A grid of up to three dimensions on a stream.
   *
   * @param gridDim the number of blocks
   * @param blockDim the threads in each
   * @param sharedMemBytes each block's dynamic shared memory
   * @param stream null for the default one
   */
  public CudaGrid(Dim3 gridDim, Dim3 blockDim, int sharedMemBytes, @Nullable CudaStream stream) {
    gridDimX = gridDim.x;
    gridDimY = gridDim.y;
    gridDimZ = gridDim.z;
    blockDimX = blockDim.x;
    blockDimY = blockDim.y;
    blockDimZ = blockDim.z;
    this.sharedMemBytes = sharedMemBytes;
    this.stream = stream;
  }
}
