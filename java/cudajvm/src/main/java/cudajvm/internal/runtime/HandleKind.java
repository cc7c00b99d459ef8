package cudajvm.internal.runtime;

/** What a {@link Handle} stands for. */
public enum HandleKind {
  BUFFER("buffer", Reach.PEERS),
  /** It has whole blocks of the driver's to itself. */
  SHAREABLE_BUFFER("buffer", Reach.PEERS),
  POOLED_BUFFER("buffer", Reach.OWN_DEVICE),
  GRAPH_BUFFER("buffer", Reach.OWN_DEVICE),
  /** The Rust core knows which devices were granted access. */
  VIRTUAL_BUFFER("virtual buffer", Reach.ALL_DEVICES),
  PINNED_BUFFER("pinned buffer", Reach.ALL_DEVICES),
  MANAGED_BUFFER("managed buffer", Reach.ALL_DEVICES),
  /** The kinds above it are memory that cudajvm has allocated. */
  FOREIGN_MEMORY("memory", Reach.PEERS),
  MEMORY_POOL("memory pool", Reach.OWN_DEVICE),
  MODULE("module", Reach.PEERS),
  LINKER("linker", Reach.OWN_DEVICE),
  STREAM("stream", Reach.OWN_DEVICE),
  DEFAULT_STREAM("stream", Reach.OWN_DEVICE),
  EVENT("event", Reach.OWN_DEVICE),
  ARRAY("array", Reach.OWN_DEVICE),
  TEXTURE("texture", Reach.OWN_DEVICE),
  SURFACE("surface", Reach.OWN_DEVICE),
  GRAPH("graph", Reach.OWN_DEVICE),
  EXECUTABLE_GRAPH("executable graph", Reach.OWN_DEVICE),
  CONDITION("condition", Reach.OWN_DEVICE);

  /** Whose kernels can use it, or the memory that it owns. */
  public enum Reach {
    OWN_DEVICE,
    /** Also those of devices that have peer access. */
    PEERS,
    ALL_DEVICES
  }

  /** The user's word for it. */
  public final String noun;

  public final Reach reach;

  HandleKind(String noun, Reach reach) {
    this.noun = noun;
    this.reach = reach;
  }

  /** Whether it takes memory, or keeps memory alive, that is freed if it is forgotten. */
  boolean isFreedIfForgotten() {
    return compareTo(FOREIGN_MEMORY) < 0 || this == ARRAY || this == TEXTURE || this == SURFACE;
  }
}
