package cudajvm.blas;

/**
 * Bytes that include all of a matrix: some lines of one width, a pitch apart. With several lines
 * the width is at most the pitch.
 */
record Extent(long start, long lines, long width, long pitch) {
  private long end() {
    return start + (lines - 1) * pitch + width;
  }

  /** It is exact for parts of one matrix. For unlike pitches it compares the whole ranges. */
  boolean overlaps(Extent other) {
    if (width == 0 || lines == 0 || other.width == 0 || other.lines == 0) {
      return false;
    } else if (end() <= other.start || other.end() <= start) {
      return false;
    }
    long shared = lines > 1 ? pitch : other.pitch;
    if ((other.lines > 1 && other.pitch != shared) || Math.max(width, other.width) > shared) {
      return true;
    }
    // Each of the other's lines begins this far into one of ours, and may reach into the next.
    long line = Math.floorDiv(other.start - start, shared);
    long offset = Math.floorMod(other.start - start, shared);
    return (offset < width && hasAnyOf(line, other.lines))
        || (offset + other.width > shared && hasAnyOf(line + 1, other.lines));
  }

  private boolean hasAnyOf(long firstLine, long count) {
    return firstLine < lines && firstLine + count > 0;
  }
}
