package cudajvm;

/** How on-chip memory should be split between L1 cache and shared memory. It is only a hint. */
public enum CudaCacheConfig {
  // In the order of CUfunc_cache.

  /** No preference. */
  PREFER_NONE,
  /** More shared memory. */
  PREFER_SHARED,
  /** More L1 cache. */
  PREFER_L1,
  /** The same amount of each. */
  PREFER_EQUAL
}
