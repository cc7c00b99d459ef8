package com.ibm.cuda;

/** A mutable size in three dimensions. Nothing is checked. */
public final class Dim3 {
  /** The width. */
  public int x;

  /** The height. */
  public int y;

  /** The depth. */
  public int z;

  /** A size whose height and depth are 1. */
  public Dim3(int x) {
    this(x, 1, 1);
  }

  /** A size whose depth is 1. */
  public Dim3(int x, int y) {
    this(x, y, 1);
  }

  /** A size in all three dimensions. */
  public Dim3(int x, int y, int z) {
    this.x = x;
    this.y = y;
    this.z = z;
  }
}
