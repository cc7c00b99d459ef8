package com.ibm.cuda;

import java.security.BasicPermission;
import org.jspecify.annotations.Nullable;

/**
 * What a security manager is asked for, up to Java 23. Later JVMs have none, and nothing is
 * checked.
 *
 * <table>
 *   <caption>Names</caption>
 *   <tr><th>Name<th>Guards
 *   <tr><td>loadModule<td>The constructors of {@link CudaModule}
 *   <tr><td>peerAccess.enable<td>{@link CudaDevice#enablePeerAccess}
 *   <tr><td>peerAccess.disable<td>{@link CudaDevice#disablePeerAccess}
 *   <tr><td>setDeviceLimit<td>{@link CudaDevice#setLimit}
 *   <tr><td>configureDeviceCache<td>{@link CudaDevice#setCacheConfig}
 *   <tr><td>configureDeviceSharedMemory<td>{@link CudaDevice#setSharedMemConfig}
 * </table>
 */
public final class CudaPermission extends BasicPermission {
  private static final long serialVersionUID = 5769765985242116236L;

  /** A permission with this name, which may end in a wildcard. */
  public CudaPermission(String name) {
    this(name, null);
  }

  /**
   * The form that policy files use.
   *
   * @throws IllegalArgumentException unless the actions are null or empty
   */
  public CudaPermission(String name, @Nullable String actions) {
    super(name);
    if (actions != null && !actions.isEmpty()) {
      throw new IllegalArgumentException("A CudaPermission has no actions: " + actions);
    }
  }

  @SuppressWarnings("removal")
  static void check(String name) {
    if (Runtime.version().feature() < 24) {
      SecurityManager security = System.getSecurityManager();
      if (security != null) {
        security.checkPermission(new CudaPermission(name));
      }
    }
  }
}
