package cudajvm.compute.internal.translate;

import cudajvm.compute.internal.bytecode.Block;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A method's local variables and operand stack. A long or a double takes one place on the stack.
 */
final class Frame {
  private static final Value DEAD =
      new Value.Opaque("a variable with no value", "Check the compiler that wrote this class");

  final Value[] locals;
  private final List<Value> stack;

  /** The values are the locals, and then the stack from its bottom up. */
  Frame(Value[] values, int localCount) {
    locals = Arrays.copyOf(values, localCount);
    stack = new ArrayList<>(Arrays.asList(values).subList(localCount, values.length));
  }

  static Frame atStart(List<Value> arguments, int localCount) {
    Value[] locals = new Value[localCount];
    Arrays.fill(locals, DEAD);
    int next = 0;
    for (Value argument : arguments) {
      locals[next] = argument;
      next += wordsOf(argument);
    }
    return new Frame(locals, localCount);
  }

  /** The values as the constructor takes them, without the locals that are never read again. */
  Value[] valuesFor(Block next) {
    Value[] values = new Value[locals.length + stack.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] =
          i >= locals.length ? stack.get(i - locals.length) : next.live.get(i) ? locals[i] : DEAD;
    }
    return values;
  }

  private static int wordsOf(Value value) {
    return value instanceof Scalar scalar && scalar.kind.isWide() ? 2 : 1;
  }

  void push(Value value) {
    stack.add(value);
  }

  Value pop() {
    return stack.remove(stack.size() - 1);
  }

  Scalar popScalar() {
    return (Scalar) pop();
  }

  /** Gives them in the order in which they were pushed. */
  List<Value> pop(int count) {
    List<Value> top = stack.subList(stack.size() - count, stack.size());
    List<Value> values = new ArrayList<>(top);
    top.clear();
    return values;
  }

  /** As {@link #pop(int)}, but a long or a double counts twice. */
  List<Value> popWords(int words) {
    int count = 0;
    for (int left = words; left > 0; left -= wordsOf(stack.get(stack.size() - count))) {
      count++;
    }
    return pop(count);
  }

  /** Copies the top words to below so many others. */
  void duplicate(int words, int below) {
    List<Value> top = popWords(words);
    List<Value> others = popWords(below);
    stack.addAll(top);
    stack.addAll(others);
    stack.addAll(top);
  }
}
