package com.ibm.cuda;

import cudajvm.CudaImage;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;

/** Code as programs hand it to CUDA4J. */
final class Images {
  private Images() {}

  /** Reads to the end, or to just past the size limit, and closes the stream. */
  static byte[] readAndClose(InputStream stream) throws IOException {
    try (stream) {
      return stream.readNBytes(CudaImage.MAX_SIZE + 1);
    }
  }

  /** Checks the code, since the driver crashes on some damage. */
  static CudaImage check(byte[] bytes) throws CudaException {
    try {
      return CudaImage.of(bytes);
    } catch (IllegalArgumentException e) {
      // The driver reads PTX up to its first NUL, so a program may have left anything behind that.
      int end = 0;
      while (end < bytes.length && bytes[end] != 0) {
        end++;
      }
      try {
        CudaImage text = CudaImage.of(Arrays.copyOf(bytes, end));
        if (text.getKind() == CudaImage.Kind.PTX) {
          return text;
        }
      } catch (IllegalArgumentException again) {
        // The first complaint is the one that describes what the program passed.
      }
      throw new CudaException(CudaError.InvalidKernelImage, e.getMessage());
    }
  }
}
