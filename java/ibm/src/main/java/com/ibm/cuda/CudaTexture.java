package com.ibm.cuda;

/**
 * A module's texture reference. To use it, take the object behind it from {@link
 * cudajvm.ibm.Cuda4j}.
 */
public final class CudaTexture {
  private final cudajvm.CudaTextureReference texture;

  CudaTexture(cudajvm.CudaTextureReference texture) {
    this.texture = texture;
  }

  cudajvm.CudaTextureReference unwrap() {
    return texture;
  }
}
