package cudajvm.texture;

import cudajvm.CudaDevice;
import cudajvm.CudaDeviceAttribute;
import cudajvm.CudaDim;
import cudajvm.internal.bridge.Native;
import java.util.ArrayList;
import java.util.List;

/** Checks sizes against a device, whose own answer would be "invalid argument". */
final class Limits {
  private Limits() {}

  static void check(CudaDevice device, CudaArrayDescriptor array, boolean mipmapped) {
    int dimensions = array.getDimensions();
    CudaDim extent = array.getExtent();
    String shape =
        (array.isCubemap() ? "CUBEMAP" : dimensions + "D") + (array.isLayered() ? "_LAYERED" : "");
    // The attributes are named for the use, the shape and the axis.
    List<String> stems = new ArrayList<>();
    boolean hasMipmapLimits = mipmapped && (shape.equals("1D") || shape.equals("2D"));
    stems.add("MAXIMUM_TEXTURE" + shape + (hasMipmapLimits ? "_MIPMAPPED" : ""));
    if (array.hasSurfaceAccess()) {
      stems.add("MAXIMUM_SURFACE" + shape);
    } else if (dimensions == 3 && fitsAlternate(device, extent)) {
      return;
    }
    for (String stem : stems) {
      atMost(device, "width", extent.x(), attribute(stem + "_WIDTH"));
      if (dimensions > 1 && !array.isCubemap()) {
        atMost(device, "height", extent.y(), attribute(stem + "_HEIGHT"));
      }
      if (dimensions == 3) {
        atMost(device, "depth", extent.z(), attribute(stem + "_DEPTH"));
      } else if (array.isLayered()) {
        atMost(
            device,
            array.isCubemap() ? "number of faces" : "number of layers",
            extent.z(),
            attribute(stem + "_LAYERS"));
      }
    }
  }

  static void checkLinear(CudaDevice device, CudaFormat format, long width) {
    long most =
        Native.deviceLinearTextureWidth(
            device.getOrdinal(), format.type().element.arrayFormat, format.channels());
    if (width > most) {
      throw new IllegalArgumentException(
          "A width of %s exceeds the device's limit of %s for a linear texture of %s"
              .formatted(width, most, format));
    }
  }

  /** A narrower volume may be deeper. */
  private static boolean fitsAlternate(CudaDevice device, CudaDim extent) {
    return extent.x() <= device.getAttribute(CudaDeviceAttribute.MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE)
        && extent.y() <= device.getAttribute(CudaDeviceAttribute.MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE)
        && extent.z() <= device.getAttribute(CudaDeviceAttribute.MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE);
  }

  private static CudaDeviceAttribute attribute(String name) {
    return CudaDeviceAttribute.valueOf(name);
  }

  static void atMost(CudaDevice device, String what, long value, CudaDeviceAttribute limit) {
    int most = device.getAttribute(limit);
    if (value > most) {
      throw new IllegalArgumentException(
          "A "
              + what
              + " of "
              + value
              + " exceeds the device's limit of "
              + most
              + " ("
              + limit
              + ")");
    }
  }

  static void aligned(CudaDevice device, String what, long bytes, CudaDeviceAttribute boundary) {
    int multiple = device.getAttribute(boundary);
    if (bytes % multiple != 0) {
      throw new IllegalArgumentException(
          "The "
              + what
              + " is misaligned: it must be a multiple of "
              + multiple
              + " bytes, and is "
              + bytes % multiple
              + " past one");
    }
  }
}
