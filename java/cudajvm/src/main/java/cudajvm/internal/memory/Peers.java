package cudajvm.internal.memory;

import cudajvm.internal.jni.Handle;
import cudajvm.internal.jni.Native;
import cudajvm.internal.jni.Waits;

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
}
