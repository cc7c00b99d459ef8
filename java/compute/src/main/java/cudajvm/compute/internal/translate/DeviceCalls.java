package cudajvm.compute.internal.translate;

import static cudajvm.compute.internal.ptx.Kind.INT;
import static cudajvm.compute.internal.ptx.Kind.LONG;
import static org.objectweb.asm.Opcodes.IADD;
import static org.objectweb.asm.Opcodes.ISUB;

import cudajvm.CudaRecords;
import cudajvm.compute.internal.pipeline.Device;
import cudajvm.compute.internal.pipeline.Window;
import cudajvm.compute.internal.ptx.Kind;
import cudajvm.compute.internal.ptx.Routine;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Translates the methods of {@link Device}. */
final class DeviceCalls {

  private final Translation translation;

  @Nullable Class<?> told;

  private @Nullable Blame blame;

  /** What {@code begin} was given, and the register of the index that was last blamed. */
  private record Blame(Scalar first, Elements memory, Scalar word, Scalar index) {}

  DeviceCalls(Translation translation) {
    this.translation = translation;
  }

  boolean isOfPipeline() {
    return blame != null;
  }

  Value invoke(String name, List<Value> arguments) {
    Value first = arguments.isEmpty() ? Value.Null.NULL : arguments.get(0);
    return switch (name) {
      case "get" -> get((Elements) first, (Scalar) arguments.get(1));
      case "load" -> elementAt(arguments).load(wordsOf(arguments.get(2)), 0);
      case "notNull" -> first instanceof Composite it ? it.notNull() : first;
      case "nothing" -> nothing(wordsOf(first));
      case "shared" ->
          translation.threads.shared.ofNullables(wordsOf(first).type, (Scalar) arguments.get(1));
      case "peek" -> translation.compute(LONG, "ld.relaxed.gpu.global.b64", placeOf(arguments));
      case "take" ->
          new TaggedWords(translation, addressOf(arguments)).take(wordsOf(arguments.get(2)));
      default -> {
        perform(name, first, arguments);
        yield Value.Null.NULL;
      }
    };
  }

  private void perform(String name, Value first, List<Value> arguments) {
    Routine routine = translation.routine;
    switch (name) {
      case "set" -> set(first, arguments);
      case "store" -> elementAt(arguments).store(wordsOf(arguments.get(2)), 0, arguments.get(3));
      case "storeAt" ->
          new WordsElement(translation, (Scalar) first)
              .store(wordsOf(arguments.get(1)), 0, arguments.get(2));
      case "poke" ->
          routine.emit("st.relaxed.gpu.global.b64", placeOf(arguments), arguments.get(2));
      case "publish" ->
          new TaggedWords(translation, addressOf(arguments))
              .publish(wordsOf(arguments.get(2)), arguments.get(3));
      case "exit" -> routine.emit("ret");
      case "begin" -> {
        Scalar index = translation.newScalar(INT);
        blame =
            new Blame(
                (Scalar) first, (Elements) arguments.get(1), (Scalar) arguments.get(2), index);
        routine.emit("mov.b32", index, 0);
        routine.windowSize = Window.SIZE;
      }
      case "blame" -> routine.emit("mov.b32", Objects.requireNonNull(blame).index, first);
      case "tell" ->
          told =
              first == Value.Null.NULL || first instanceof Unknown
                  ? null
                  : Translation.classOf(first);
      default -> throw new AssertionError(name);
    }
  }

  private static Words wordsOf(Value value) {
    return (Words) ((Captured) value).sample();
  }

  /** The arguments begin with the elements and an index. */
  private Scalar addressOf(List<Value> arguments) {
    return translation.memory.uncheckedAddressOf(
        (Elements) arguments.get(0), (Scalar) arguments.get(1));
  }

  private String placeOf(List<Value> arguments) {
    return "[" + addressOf(arguments) + "]";
  }

  private WordsElement elementAt(List<Value> arguments) {
    return new WordsElement(translation, addressOf(arguments));
  }

  private Value get(Elements elements, Scalar index) {
    Memory memory = translation.memory;
    Value element = memory.loadAt(elements, memory.uncheckedAddressOf(elements, index));
    return element instanceof Scalar number
        ? Struct.box(WordsElement.primitiveOf(number.kind), number)
        : element;
  }

  /** Where the kernel is only checked for the JVM, the target is no buffer. */
  private void set(Value target, List<Value> arguments) {
    Value value = arguments.get(2);
    if (!(target instanceof Elements elements)) {
      return;
    } else if (elements.type != CudaRecords.class && value instanceof Struct box) {
      Kind kind = elements.element.isPrimitive() ? Kind.of(elements.element) : Kind.FLOAT;
      value = translation.arithmetic.convert((Scalar) box.fields().get(0), kind);
    }
    translation.memory.storeAt(elements, addressOf(arguments), value);
  }

  /** Its flags are no constants, so that a loop takes them for variables at once. */
  Value nothing(Words words) {
    if (words.type.isPrimitive()) {
      return Scalar.ofBits(Kind.of(words.type), 0);
    }
    Scalar isNull = translation.compute(INT, "mov.b32", 1);
    if (words.type.isEnum()) {
      return new EnumValue(words.type, isNull, Scalar.of(-1));
    }
    List<Value> parts = new ArrayList<>(List.of(isNull));
    for (Words part : words.parts) {
      parts.add(nothing(part));
    }
    return new Struct(words.type, null, parts.toArray(new Value[0]));
  }

  /**
   * Begins the code that all failures end in. Gives the position that is blamed, or null for a
   * kernel that is no pipeline's.
   */
  @Nullable Scalar signalFailure() {
    if (blame == null) {
      return null;
    }
    Arithmetic arithmetic = translation.arithmetic;
    Scalar position = arithmetic.apply(IADD, blame.first, arithmetic.convert(blame.index, LONG));
    Scalar address = translation.memory.uncheckedAddressOf(blame.memory, blame.word);
    Scalar signal = arithmetic.apply(ISUB, Scalar.ofLong(Long.MAX_VALUE), position);
    translation.routine.emit(
        "@!" + arithmetic.isSet(blame.memory.isNull()) + " red.global.max.s64",
        "[" + address + "]",
        signal);
    return position;
  }
}
