package cudajvm.internal.precompile;

import cudajvm.CudaType;
import cudajvm.internal.precompile.CompiledFile.Global;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Writes the accessors of one variable: for its value, or for an array a view of its elements. */
final class GlobalWriter {
  private static final String BLOCKS =
      " It comes after this class's queued kernels, and may block for them.";

  private final JavaFile out;
  private final Global global;
  private final String name;
  private final Structs structs;
  private final String subject;

  /** {@code name} is what follows "get" and "set". */
  GlobalWriter(JavaFile out, Global global, String name, Structs structs) {
    this.out = out;
    this.global = global;
    this.name = name;
    this.structs = structs;
    subject = Javadoc.code(global.type() + " " + global.name());
  }

  static List<String> methodsOf(String name) {
    return List.of("get" + name, "set" + name);
  }

  void write(SourceComments comments) {
    List<String> comment = comments.ofGlobal(CppName.of(global.name()).identifier());
    CudaType type = global.type();
    CudaType element = Structs.innermost(type);
    Optional<JavaType> record =
        structs.recordFor(element).filter(unused -> !EnumWriter.suits(element));
    Optional<JavaType> buffer =
        JavaType.bufferOfScalar(element).or(() -> record.map(JavaType::records));
    String view = "The variable " + subject + ", as a view that is valid until this is closed.";
    if (buffer.isEmpty()) {
      begin(view, comment, out.use("cudajvm.CudaGlobal"));
      out.list("return module.getGlobal", List.of(JavaFile.literal(global.symbol())), ";").close();
    } else if (type.getKind() == CudaType.Kind.ARRAY) {
      begin(view, comment, out.use(buffer.get()));
      out.line("return " + view(buffer.get(), record) + ";").close();
    } else {
      writeValue(comment, buffer.get(), record);
    }
  }

  private void writeValue(List<String> comment, JavaType buffer, Optional<JavaType> record) {
    CudaType type = global.type();
    String value = out.use(structs.twinOf(type).orElseThrow());
    begin("Reads the variable " + subject + "." + BLOCKS, comment, value);
    String first = view(buffer, record) + ".toArray()[0]";
    // A buffer has bools as bytes, and 16-bit floats as floats.
    boolean isBool = type.getKind() == CudaType.Kind.BOOL;
    boolean isNarrow =
        type.getKind() == CudaType.Kind.HALF || type.getKind() == CudaType.Kind.BFLOAT16;
    boolean isEnum = EnumWriter.suits(type);
    out.line(
            "return "
                + (isBool
                    ? first + " != 0"
                    : isNarrow || isEnum ? value + ".of(" + first + ")" : first)
                + ";")
        .close();
    if (type.isConst()) {
      return;
    }
    out.javadoc("Writes the variable " + subject + "." + BLOCKS)
        .list("public void set" + name, List.of(value + " value"), " {");
    String array =
        isBool
            ? "new byte[] {(byte) (value ? 1 : 0)}"
            : isEnum
                ? "new " + JavaType.ofScalar(type).orElseThrow().name() + "[] {value.getValue()}"
                : isNarrow ? "new float[] {value.toFloat()}" : "new " + value + "[] {value}";
    out.list(view(buffer, record) + ".copyFrom", List.of(array), ";").close();
  }

  private void begin(String summary, List<String> comment, String result) {
    List<String> paragraphs = new ArrayList<>(List.of(summary));
    paragraphs.addAll(comment);
    out.javadoc(paragraphs, List.of()).line("public " + result + " get" + name + "() {");
  }

  /** Writes the lookup, and returns an expression for the typed view. */
  private String view(JavaType buffer, Optional<JavaType> record) {
    out.assign(
        out.use("cudajvm.CudaGlobal") + " global",
        "module.getGlobal",
        List.of(JavaFile.literal(global.symbol())));
    String type = out.use(buffer);
    return record
        .map(it -> "CudaRecords.view(global, " + it.name() + ".class)")
        .orElse(type + ".view(global)");
  }
}
