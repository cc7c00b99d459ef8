package cudajvm.internal;

/** Which memory of other devices a device's kernels may use. */
public final class Peers {
  private Peers() {}

  /** Waits first for the kernels that may be using the peer's memory. */
  public static void disable(int device, int peer) {
    Waits.await(Native.deviceRevokePeerAccess(device, peer));
    Native.deviceDisablePeerAccess(device, peer);
  }

  /** Whether a kernel on this device needs peer access for it. */
  public static boolean isOfPeer(Handle owner, int device) {
    return owner.device() != device && !owner.isPortable();
  }

  /** Throws IllegalArgumentException unless the kernel can use this argument of another device. */
  public static void requireAccess(Kernel kernel, int index, Handle owner) {
    int device = kernel.owner().device();
    boolean isCovered = owner.kind().reach == HandleKind.Reach.PEERS;
    if (!isCovered || !Native.deviceHasPeerAccess(device, owner.device())) {
      throw new IllegalArgumentException(
          "Argument %s of %s is on device %s, but the kernel is on device %s. %s"
              .formatted(
                  index,
                  kernel.name(),
                  owner.device(),
                  device,
                  isCovered
                      ? "Enable peer access"
                      : "Peer access does not cover textures, surfaces, conditions, or the memory"
                          + " of pools and graphs"));
    }
  }
}
