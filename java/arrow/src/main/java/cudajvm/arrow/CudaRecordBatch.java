package cudajvm.arrow;

import cudajvm.CudaArena;
import cudajvm.CudaDevice;
import cudajvm.CudaStream;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Columns of one of Arrow's record batches on a device. The caller closes it, which closes them.
 * Any thread may use it.
 *
 * @since 0.3.0
 */
public final class CudaRecordBatch implements AutoCloseable {
  private final CudaArena arena;
  private final List<CudaColumn> columns;
  private final Schema schema;
  private final int rowCount;

  private CudaRecordBatch(CudaArena arena, List<CudaColumn> columns, VectorSchemaRoot root) {
    this.arena = arena;
    this.columns = columns;
    schema =
        new Schema(
            columns.stream().map(CudaColumn::getField).toList(),
            root.getSchema().getCustomMetadata());
    rowCount = root.getRowCount();
  }

  /**
   * A copy of a batch's columns. It blocks until the data is taken, so the batch may then be
   * changed or closed. The caller closes the result.
   *
   * @param names of the columns to take, or none for all
   * @throws IllegalArgumentException if a name is not that of exactly one column, or a column's
   *     type has no fixed width or its length is not the batch's
   * @throws cudajvm.CudaException if the device is out of memory
   */
  public static CudaRecordBatch of(CudaDevice device, VectorSchemaRoot root, String... names) {
    return of(device.getDefaultStream(), root, names);
  }

  /**
   * A copy of a batch's columns, allocated and filled in a stream's order. It blocks until the data
   * is taken, so the batch may then be changed or closed. The caller closes the result.
   *
   * @param names of the columns to take, or none for all
   * @throws IllegalArgumentException if a name is not that of exactly one column, or a column's
   *     type has no fixed width or its length is not the batch's
   * @throws IllegalStateException if the stream is closed, or this thread is capturing a graph
   * @throws cudajvm.CudaException if the device is out of memory
   */
  public static CudaRecordBatch of(CudaStream stream, VectorSchemaRoot root, String... names) {
    List<FieldVector> all = root.getFieldVectors();
    List<FieldVector> chosen =
        names.length == 0
            ? all
            : Stream.of(names).map(name -> find(name, all, FieldVector::getName)).toList();
    for (FieldVector vector : chosen) {
      Layout.of(vector.getField());
      if (vector.getValueCount() != root.getRowCount()) {
        throw new IllegalArgumentException(
            "The column \"%s\" has %s rows, but its batch has %s. Call the batch's setRowCount"
                .formatted(vector.getName(), vector.getValueCount(), root.getRowCount()));
      }
    }
    CudaArena arena = CudaArena.create(stream);
    try {
      return new CudaRecordBatch(
          arena, chosen.stream().map(it -> arena.keep(CudaColumn.of(stream, it))).toList(), root);
    } catch (RuntimeException | Error e) {
      arena.close();
      throw e;
    }
  }

  private static <C> C find(String name, List<C> columns, Function<C, String> nameOf) {
    List<C> found = columns.stream().filter(it -> name.equals(nameOf.apply(it))).toList();
    if (found.size() != 1) {
      throw new IllegalArgumentException(
          "The batch has %s columns named \"%s\". Its columns are %s"
              .formatted(found.size(), name, columns.stream().map(nameOf).toList()));
    }
    return found.get(0);
  }

  /** The number of rows, which every column has. */
  public int getRowCount() {
    return rowCount;
  }

  /** Its columns, in their order. This batch owns them. */
  public List<CudaColumn> getColumns() {
    return columns;
  }

  /**
   * The column of this name, which this batch owns.
   *
   * @throws IllegalArgumentException unless there is exactly one
   */
  public CudaColumn getColumn(String name) {
    return find(name, columns, it -> it.getField().getName());
  }

  /**
   * Blocks until it has copied all columns to a new batch, after all earlier work on them. The
   * caller closes that batch.
   *
   * @throws IllegalStateException if this is closed, or this thread is capturing a graph
   * @throws org.apache.arrow.memory.OutOfMemoryException if the allocator has no room
   */
  public VectorSchemaRoot toVectorSchemaRoot(BufferAllocator allocator) {
    VectorSchemaRoot root = VectorSchemaRoot.create(schema, allocator);
    try {
      for (int i = 0; i < columns.size(); i++) {
        columns.get(i).copyTo(root.getVector(i));
      }
      root.setRowCount(rowCount);
      return root;
    } catch (RuntimeException | Error e) {
      root.close();
      throw e;
    }
  }

  /**
   * Frees the columns once the work that uses them is done, and does not wait for that. Closing
   * again does nothing.
   */
  @Override
  public void close() {
    arena.close();
  }
}
