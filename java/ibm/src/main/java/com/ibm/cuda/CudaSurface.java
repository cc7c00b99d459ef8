package com.ibm.cuda;

/**
 * A module's surface reference. To use it, take the object behind it from {@link
 * cudajvm.ibm.Cuda4j}.
 */
public final class CudaSurface {
  private final cudajvm.CudaSurfaceReference surface;

  CudaSurface(cudajvm.CudaSurfaceReference surface) {
    this.surface = surface;
  }

  cudajvm.CudaSurfaceReference unwrap() {
    return surface;
  }
}
